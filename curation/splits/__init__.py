"""Training, validation and test splits: stable, free of leaks, and balanced."""
