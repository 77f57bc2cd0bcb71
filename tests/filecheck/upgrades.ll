; RUN: llvm-as < %s | llvm-dis | FileCheck %s
; RUN: llc < %s -mcpu=sm_90a | FileCheck %s --check-prefix=PTX

; PTX: .version 8.6
define void @older(ptr addrspace(3) %0, ptr addrspace(3) %1, ptr %2, ptr addrspace(1) %3) {
; CHECK:      [[CAST:%[a-z.0-9]+]] = addrspacecast ptr addrspace(3) %0 to ptr addrspace(7)
; CHECK-NEXT: g2s.tile.1d.i16(ptr addrspace(7) [[CAST]], {{.*}}, i1 1, i1 0, i32 0, /* validate_pattern=disabled */ i32 0)
; PTX: complete_tx::bytes.multicast::cluster [
  tail call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d(ptr addrspace(3) %0, ptr addrspace(3) %1, ptr %2, i32 0, i16 3, i64 0, i1 1, i1 0)

; CHECK: %5 = add i32 1, 2
  %5 = add i32 1, 2

; CHECK: reduce.im2col.3d({{.*}}, i64 0, /* red_op=xor */ i32 7, i1 0)
; PTX: cp.reduce.async.bulk.tensor.3d.global.shared::cta.xor.im2col_no_offs.bulk_group [
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.xor.im2col.3d(ptr addrspace(3) %0, ptr %2, i32 %5, i32 0, i32 0, i64 0, i1 0)

; CHECK: to.shared.cta({{.*}}, i32 64, i32 0, i32 0, i64 0, i1 0, i1 false, /* validate_pattern=disabled */ i32 0)
; PTX: cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta(ptr addrspace(3) %0, ptr addrspace(3) %1, ptr addrspace(1) %3, i32 64, i64 0, i1 0)
  ret void
}

; CHECK: declare void @llvm.nvvm.cp.async.bulk.tensor.reduce.im2col.3d(ptr addrspace(3), ptr, i32, i32, i32, i64, i32 immarg, i1 immarg)
declare void @llvm.nvvm.cp.async.bulk.tensor.reduce.xor.im2col.3d(ptr addrspace(3), ptr, i32, i32, i32, i64, i1)
