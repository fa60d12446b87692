"""Synthetic images and clips with their labels, from a seed.

Each folder imports only from those before it: jobs, volumes, fire, scenery, smoke, camera, render, stages.
"""
