"""SSD, and the improved-SSD paper's changes to it."""
