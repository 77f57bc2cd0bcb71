"""The edits that make a module one that LLVM 22 reads and can select."""
