; RUN: llc < %s -mcpu=sm_90 | FileCheck %s
; RUN: %if ptxas %{ llc < %s -mcpu=sm_90 | %ptxas-verify -arch=sm_90 %}

; CHECK: .version 9.3
define void @layouts(ptr addrspace(3) %shared, ptr %generic, i32 %count) {
; CHECK: mbarrier.init.shared.b64 [%rd{{[0-9]}}], %r1;
  call void @llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %shared, i32 %count, i32 0)
; CHECK: mbarrier.init.layout::v1.shared.b64 [%rd{{[0-9]}}], %r1;
  call void @llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) %shared, i32 %count, i32 1)
; CHECK: mbarrier.init.layout::v1.b64 [%rd{{[0-9]}}], %r1;
  call void @llvm.nvvm.mbarrier.init.p0(ptr %generic, i32 %count, i32 1)
  ret void
}
