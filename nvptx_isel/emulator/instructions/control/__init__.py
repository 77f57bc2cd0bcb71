"""Branches, loops, calls, and the functions that the driver provides."""
