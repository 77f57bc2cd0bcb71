"""Loads, stores, atomic operations and fences."""
