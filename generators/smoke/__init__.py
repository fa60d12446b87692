"""Plumes, haze and steam."""
