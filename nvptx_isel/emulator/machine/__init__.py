"""The GPU that instructions run on: warps and their schedule, memory, and barriers.

It is an interpreter of one warp at a time, in native code. A warp whose lanes have diverged is a set of
*splits*, as in the SIMT model of Volta. The split that is earliest in the program runs, so lanes converge
again.
"""
