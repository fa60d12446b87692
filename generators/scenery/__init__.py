"""What a fire is put into: plates of rooms and photographs, their lighting, sparks and walkers."""
