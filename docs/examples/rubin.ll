; One CTA loads a tile and multicasts it to its whole cluster, through a 32-bit mask. The copy
; reports negative zeros among its FP32 values to the barrier. Both are new in Rubin.
target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [1024 x float] undef, align 128
@full = internal addrspace(3) global i64 undef, align 8

define ptx_kernel void @broadcast(ptr byval([128 x i8]) align 64 "nvvm.grid_constant" %map,
                                  ptr addrspace(1) %out, i32 %row, i32 %mask) {
entry:
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %rank = call i32 @llvm.nvvm.read.ptx.sreg.cluster.ctarank()
  %is_first = icmp eq i32 %thread, 0
  br i1 %is_first, label %prepare, label %meet

prepare:
  ; Validity reporting needs layout 1.
  call void @llvm.nvvm.mbarrier.init.p3(ptr addrspace(3) @full, i32 1, i32 1)
  call void @llvm.nvvm.fence.proxy.async()
  %phase = call i64 @llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta(ptr addrspace(3) @full, i32 4096)
  br label %meet

meet:
  call void @llvm.nvvm.barrier.cluster.arrive.aligned()
  call void @llvm.nvvm.barrier.cluster.wait.aligned()
  %both = or i32 %thread, %rank
  %is_leader = icmp eq i32 %both, 0
  br i1 %is_leader, label %load, label %wait

load:
  %dst = addrspacecast ptr addrspace(3) @tile to ptr addrspace(7)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.2d.i32(
      ptr addrspace(7) %dst, ptr addrspace(3) @full, ptr %map, i32 0, i32 %row,
      i32 %mask, i64 0, i1 true, i1 false, i32 0, /* validate_pattern */ i32 1)
  br label %wait

wait:
  %arrived = call i1 @llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta(ptr addrspace(3) @full, i32 0)
  br i1 %arrived, label %scale, label %wait

scale:
  %from = getelementptr float, ptr addrspace(3) @tile, i32 %thread
  %value = load float, ptr addrspace(3) %from
  %tenth = fmul float %value, 1.000000e-01
  %to = getelementptr [1024 x float], ptr addrspace(1) %out, i32 %rank, i32 %thread
  store float %tenth, ptr addrspace(1) %to
  ; No CTA may exit while the copy can still write to another.
  call void @llvm.nvvm.barrier.cluster.arrive.aligned()
  call void @llvm.nvvm.barrier.cluster.wait.aligned()
  ret void
}
