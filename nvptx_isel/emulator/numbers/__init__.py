"""Floats of every width, with each of PTX's roundings."""
