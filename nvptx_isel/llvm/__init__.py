"""The LLVM 22 inside llvmlite, kept in a child process because bad input makes it abort."""
