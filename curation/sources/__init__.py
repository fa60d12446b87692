"""A real source, from its files to records: what is said of each image, and what is not known."""
