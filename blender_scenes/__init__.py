"""Engine rooms, cameras and particle fires: the only package that talks to Blender."""
