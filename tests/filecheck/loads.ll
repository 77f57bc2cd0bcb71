; RUN: llc < %s -mtriple=nvptx64 -mcpu=sm_107f -verify-machineinstrs | FileCheck %s --check-prefixes=CHECK,WIDE
; RUN: llc < %s -march=nvptx64 -mcpu=sm_107a -O3 --nvptx-short-ptr \
; RUN:   | FileCheck %s --check-prefixes=CHECK,SHORT
; RUN: %if ptxas-sm_107f %{ llc < %s -mcpu=sm_107f | %ptxas-verify -arch=sm_107f %}

; CHECK: .version 9.4

; CHECK-LABEL: .func offset_into_a_stage(
; WIDE:  cp.async.bulk.tensor.1d.shared::cta.global.tile.mbarrier::complete_tx::bytes [%rd{{[0-9]+}}+256],
; SHORT: add.s32 [[STAGE:%r[0-9]+]], %r{{[0-9]+}}, 256;
; SHORT: cp.async.bulk.tensor.1d.shared::cta.global.tile.mbarrier::complete_tx::bytes {{\[}}[[STAGE]]],
define void @offset_into_a_stage(ptr addrspace(3) %ring, ptr addrspace(3) %full, ptr %map, i32 %at) {
  %stage = getelementptr i8, ptr addrspace(3) %ring, i32 256
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.1d(ptr addrspace(3) %stage, ptr addrspace(3) %full, ptr %map, i32 %at, i64 0, i1 false, i32 0)
  ret void
}

; A flag that is off drops the qualifier, the operand, and the load of its parameter.
; CHECK-LABEL: .func flags_off(
; CHECK-NOT: ld.param::func.b16
; CHECK:     complete_tx::bytes.cta_group::2 [
; CHECK-NOT: inline asm
define void @flags_off(ptr addrspace(7) %to, ptr addrspace(3) %full, ptr %map, i32 %at, i16 %peers, i64 %policy) {
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d.i16(ptr addrspace(7) %to, ptr addrspace(3) %full, ptr %map, i32 %at, i16 %peers, i64 %policy, i1 false, i1 false, i32 2, i32 0)
  ret void
}

; A copy may overwrite what an earlier load reads, so the load stays before it.
; CHECK-LABEL: .func keeps_memory_order(
; CHECK: ld.global.b32
; CHECK: cp.async.bulk.tensor.1d.global.shared::cta
; CHECK: st.global.b32
define void @keeps_memory_order(ptr addrspace(1) %from, ptr addrspace(1) %to, ptr addrspace(3) %tile, ptr %map) {
  %before = load i32, ptr addrspace(1) %from
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.1d(ptr addrspace(3) %tile, ptr %map, i32 0, i64 0, i1 false)
  store i32 %before, ptr addrspace(1) %to
  ret void
}
