"""Have LLVM 22 link and compile a module, explain its failures, and finish its PTX."""
