"""What tells a fire from a lamp over several frames: tracks, flicker, sparks and camera motion."""
