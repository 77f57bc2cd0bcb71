"""LLVM IR, parsed once. Only this package sees a module's text, and it knows no intrinsic."""
