"""The three detectors, their one trainer and their one evaluation."""
