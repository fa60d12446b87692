"""Checking and correcting labels in FiftyOne and Label Studio, and keeping what was decided."""
