; Each thread of a warp holds two 16-bit elements of an 8x8 matrix.
define i32 @transpose(i32 %fragment) {
  %transposed = call i32 @llvm.nvvm.movmatrix.sync.aligned.m8n8.trans.b16(i32 %fragment)
  ret i32 %transposed
}
