"""The lens and the sensor of a surveillance camera."""
