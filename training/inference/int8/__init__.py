"""Running a model in 8-bit integers, where that is shown to keep its accuracy."""
