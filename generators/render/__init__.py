"""One image, from its random draws to its pixels and labels."""
