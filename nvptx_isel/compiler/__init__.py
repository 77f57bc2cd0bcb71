"""From LLVM IR to PTX. `nvptx_isel.api` is its front door."""
