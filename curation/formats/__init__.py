"""One module for each way that datasets are published."""
