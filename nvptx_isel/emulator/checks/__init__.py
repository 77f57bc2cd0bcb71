"""Find races and missing fences.

The machine tells of each access, release and acquire, and this orders them.
"""
