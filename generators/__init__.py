"""Synthetic datasets: plans from a seed, flame and smoke fields, compositing, camera and labels."""
