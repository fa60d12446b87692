"""YOLOv7-tiny, and the engine-room paper's changes to it."""
