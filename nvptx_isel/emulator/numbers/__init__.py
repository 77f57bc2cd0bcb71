"""Floats of every width, with each of PTX's roundings, and the sums of tensor cores."""
