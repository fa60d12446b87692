"""Procedural engine rooms as plain data: nothing here needs Blender."""
