"""torch's device "cuda", over the memory of the host. Its operators are torch's own for the CPU.

Only this folder and `triton/hooks.py` use private names of torch and Triton.
"""
