"""Warnings about what the hardware needs and neither LLVM nor ptxas checks."""
