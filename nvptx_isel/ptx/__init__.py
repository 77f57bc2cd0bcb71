"""Just enough of PTX to read inline asm and the output of LLVM. It knows no intrinsic."""
