"""One definition of augmentation, applied while training or stored as copies."""
