"""The tensor cores of each generation, and the instructions that move matrices for them."""
