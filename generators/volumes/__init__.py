"""Gas on a grid, and the compiled loops that shape it and march rays through it."""
