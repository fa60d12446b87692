"""Which images are copies or near copies of each other."""
