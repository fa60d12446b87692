"""Whole runs of the stages, which reuse whatever is unchanged: for the pipeline, `generate` and `clips`."""
