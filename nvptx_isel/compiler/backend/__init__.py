"""The programs that do the heavy work, each in a child process: LLVM 22 and ptxas."""
