"""Barriers, mbarriers, and the instructions that the lanes of a warp run together."""
