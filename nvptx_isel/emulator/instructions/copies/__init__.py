"""Asynchronous copies. Each is done when it is issued, and the checker orders it only by its completion."""
