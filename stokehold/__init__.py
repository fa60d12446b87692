"""Synthetic engine-room fires, curated with real ones, to train fire detectors."""
