; RUN: not llvm-as -disable-output < %s 2>&1 | FileCheck %s
; RUN: not llc < %s -mcpu=sm_107f -o /dev/null 2>&1 | FileCheck %s

define void @two_mistakes(ptr addrspace(3) %tile, ptr %map) {
; CHECK: immarg value 8 for arg 4 out of range [0,8)
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.tile.1d(ptr addrspace(3) %tile, ptr %map, i32 0, i64 0, i32 8, i1 false)
; CHECK: immarg value 2 for arg 2 out of range [0,2)
  call void @llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %tile, i32 1, i32 2)
  ret void
}
