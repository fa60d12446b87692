"""Fires: what is drawn for one, its physics, its simulation and its flame."""
