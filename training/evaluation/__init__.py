"""Scores predictions against labels, one test source at a time."""
