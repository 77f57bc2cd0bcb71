"""Just enough of LLVM IR's text to find, follow and rewrite the calls that the tables own."""
