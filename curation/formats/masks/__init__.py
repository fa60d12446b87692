"""Masks: an image of flat colours for each photograph, black where there is nothing."""
