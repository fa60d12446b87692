"""A trained model on video: files and cameras, evidence over time, and alarms."""
