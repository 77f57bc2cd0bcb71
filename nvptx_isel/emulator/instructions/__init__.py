"""What each instruction does.

Each has a *decoder*, in ordinary Python, which reads a statement and emits operations. Each kind of operation
has a *handler*, in native code, which runs it for some lanes of a warp.
"""
