target triple = "nvptx64-nvidia-cuda"
@sm = addrspace(3) global [4096 x i8] undef, align 128
@gl = addrspace(1) global [4096 x i8] zeroinitializer, align 128
define  void @f0(i64 %p6_2, ptr addrspace(1) %p1_1, i32 %p5_0, i64 %p6_0, i16 %p4_1, ptr addrspace(7) %p3_0, ptr addrspace(3) %p2_0, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_2, ptr %p0_1, ptr %p0_2, i32 %p5_2, ptr addrspace(7) %p3_1, ptr addrspace(1) %p1_0, i16 %p4_0, i16 %p4_2, ptr %p0_0, i32 %p5_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_2, i64 %p6_1) {
  %v0_0 = getelementptr i8, ptr %p0_1, i32 128
  %v0_3 = add i32 %p5_0, 4
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.evict.priority.im2col.3d(ptr %v0_0, i32 0, i32 32, i32 %v0_3, i16 %p4_0, i32 1)
  ret void
}
define  void @f1(i16 %p4_1, i16 %p4_2, ptr addrspace(3) %p2_2, i64 %p6_1, i64 %p6_0, ptr addrspace(3) %p2_1, ptr %p0_1, ptr %p0_2, i16 %p4_0, i32 %p5_0, ptr %p0_0, ptr addrspace(1) %p1_1, i32 %p5_1, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_2, i64 %p6_2, i32 %p5_2, ptr addrspace(3) %p2_0, ptr addrspace(7) %p3_1, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_2) {
  %v0_2 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  %v0_3 = add i32 %p5_0, 6
  %v0_4 = add i32 %p5_1, 6
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta(ptr addrspace(3) %p2_1, ptr addrspace(3) %p2_1, ptr addrspace(1) %v0_2, i32 %v0_3, i32 %v0_4, i32 %p5_1, i64 1, i1 0, i1 0, i32 4)
  %v1_5 = add i32 %p5_0, 4
  %v1_7 = add i32 %p5_1, 9
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.w.128.override.addr.4d.i32(ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_1, ptr %p0_1, ptr addrspace(1) %p1_0, i32 %p5_1, i32 %v1_5, i32 32, i32 %v1_7, i16 -1, i16 1, i32 %p5_2, i64 %p6_0, i1 0, i1 1, i32 2, i32 1)
  %v2_1 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  %v2_7 = add i16 %p4_1, 2
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.w.3d.i16(ptr addrspace(7) %p3_0, ptr addrspace(3) %v2_1, ptr %p0_1, i32 %p5_0, i32 %p5_1, i32 1, i16 -1, i16 %v2_7, i16 16, i64 16, i1 1, i1 1, i32 2, i32 2)
  ret void
}
define  void @f2(i16 %p4_0, ptr addrspace(3) %p2_2, ptr %p0_2, ptr addrspace(3) %p2_0, ptr %p0_0, ptr %p0_1, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_1, i64 %p6_2, i64 %p6_1, i32 %p5_0, i32 %p5_2, i16 %p4_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_1, i64 %p6_0, i32 %p5_1, ptr addrspace(1) %p1_2, i16 %p4_2, ptr addrspace(1) %p1_1, ptr addrspace(7) %p3_0) {
  %v0_0 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.prefetch.evict.priority(ptr addrspace(1) %v0_0, i32 %p5_2, i32 0)
  %v1_2 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta(ptr addrspace(3) %p2_1, ptr addrspace(3) %p2_2, ptr addrspace(1) %v1_2, i32 %p5_1, i32 %p5_2, i32 %p5_1, i64 %p6_0, i1 1, i1 0, i32 5)
  call void @llvm.nvvm.cp.async.ca.shared.global.16.s(ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_2, i32 %p5_1)
  ret void
}
define  void @f3(ptr addrspace(3) %p2_1, ptr %p0_1, ptr addrspace(1) %p1_1, ptr %p0_0, ptr addrspace(7) %p3_0, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, i64 %p6_0, ptr addrspace(1) %p1_0, i32 %p5_2, i16 %p4_0, ptr %p0_2, i64 %p6_2, i32 %p5_0, i32 %p5_1, i16 %p4_2, ptr addrspace(1) %p1_2, i64 %p6_1, i16 %p4_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_2) {
  call void @llvm.nvvm.cp.async.bulk.prefetch.L2(ptr addrspace(1) %p1_0, i32 32, i64 %p6_0, i1 1)
  ret void
}
define  void @f4(i16 %p4_0, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_1, ptr addrspace(7) %p3_2, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, ptr addrspace(3) %p2_2, ptr %p0_0, ptr addrspace(1) %p1_0, i32 %p5_2, i16 %p4_1, i32 %p5_1, i64 %p6_0, ptr %p0_2, i16 %p4_2, i64 %p6_1, i64 %p6_2, ptr addrspace(3) %p2_1, i32 %p5_0, ptr %p0_1, ptr addrspace(1) %p1_2) {
  %v0_0 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  %v0_3 = add i32 %p5_2, 5
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.im2col.5d(ptr addrspace(3) %v0_0, ptr %p0_1, i32 %p5_2, i32 %v0_3, i32 32, i32 %p5_1, i32 %p5_1, i64 %p6_2, i1 1)
  %v1_0 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  call void @llvm.nvvm.cp.async.ca.shared.global.8(ptr addrspace(3) %v1_0, ptr addrspace(1) %p1_0)
  %v2_1 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.w.4d.i32(ptr addrspace(7) %p3_2, ptr addrspace(3) %v2_1, ptr %p0_2, i32 %p5_2, i32 %p5_0, i32 %p5_2, i32 %p5_0, i16 %p4_1, i16 %p4_1, i32 %p5_1, i64 0, i1 1, i1 0, i32 1, i32 2)
  ret void
}
define  void @f5(ptr addrspace(7) %p3_1, i16 %p4_1, ptr addrspace(1) %p1_2, i64 %p6_0, ptr addrspace(7) %p3_2, i64 %p6_2, i32 %p5_0, ptr addrspace(1) %p1_1, i32 %p5_1, ptr addrspace(3) %p2_2, i32 %p5_2, ptr %p0_0, ptr addrspace(3) %p2_0, ptr %p0_2, i16 %p4_0, ptr %p0_1, ptr addrspace(7) %p3_0, ptr addrspace(3) %p2_1, i16 %p4_2, i64 %p6_1, ptr addrspace(1) %p1_0) {
  %v0_2 = add i64 %p6_0, 5
  call void @llvm.nvvm.cp.async.bulk.prefetch.L2(ptr addrspace(1) %p1_1, i32 %p5_2, i64 %v0_2, i1 1)
  ret void
}
define  void @f6(ptr %p0_1, i16 %p4_0, ptr addrspace(3) %p2_0, i16 %p4_2, ptr addrspace(1) %p1_0, ptr addrspace(1) %p1_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_2, i32 %p5_0, ptr %p0_2, i64 %p6_1, i64 %p6_0, i16 %p4_1, ptr addrspace(1) %p1_2, ptr addrspace(3) %p2_1, ptr %p0_0, i32 %p5_1, i64 %p6_2, ptr addrspace(7) %p3_1, i32 %p5_2, ptr addrspace(7) %p3_0) {
  %v0_2 = add i32 %p5_1, 8
  call void @llvm.nvvm.cp.async.ca.shared.global.4.s(ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_2, i32 %v0_2)
  ret void
}
define  void @f7(i32 %p5_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_0, i64 %p6_0, ptr addrspace(1) %p1_0, ptr %p0_1, i32 %p5_2, ptr addrspace(1) %p1_2, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_2, ptr addrspace(3) %p2_1, i16 %p4_0, i64 %p6_2, ptr addrspace(1) %p1_1, i16 %p4_2, i32 %p5_0, i64 %p6_1, i16 %p4_1, ptr %p0_0, ptr addrspace(7) %p3_0, ptr %p0_2) {
  %v0_3 = getelementptr i8, ptr addrspace(1) %p1_0, i32 128
  %v0_5 = add i32 %p5_0, 5
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.override.addr.3d.i32(ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_1, ptr %p0_0, ptr addrspace(1) %v0_3, i32 -1, i32 %v0_5, i32 %p5_0, i16 %p4_0, i32 1, i64 0, i1 0, i1 0, i32 0, i32 3)
  %v1_0 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  %v1_1 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  %v1_6 = add i64 %p6_2, 5
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta(ptr addrspace(3) %v1_0, ptr addrspace(3) %v1_1, ptr addrspace(1) %p1_0, i32 0, i32 32, i32 %p5_2, i64 %v1_6, i1 0, i1 0, i32 4)
  ret void
}
define  void @f8(i16 %p4_2, ptr addrspace(1) %p1_2, ptr %p0_0, ptr addrspace(7) %p3_1, i64 %p6_1, i32 %p5_2, ptr addrspace(3) %p2_0, i16 %p4_0, ptr %p0_2, i16 %p4_1, ptr addrspace(7) %p3_2, i64 %p6_2, ptr addrspace(1) %p1_0, i32 %p5_0, ptr %p0_1, ptr addrspace(3) %p2_2, ptr addrspace(3) %p2_1, ptr addrspace(7) %p3_0, i32 %p5_1, i64 %p6_0, ptr addrspace(1) %p1_1) {
  %v0_1 = getelementptr i8, ptr addrspace(1) %p1_0, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.im2col.override.addr.3d(ptr %p0_0, ptr addrspace(1) %v0_1, i32 %p5_1, i32 %p5_1, i32 32, i16 -1, i64 %p6_1, i1 0)
  %v1_2 = getelementptr i8, ptr %p0_2, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.im2col.w.128.override.addr.4d.i16(ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_0, ptr %v1_2, ptr addrspace(1) %p1_0, i32 32, i32 %p5_1, i32 16, i32 %p5_1, i16 %p4_0, i16 %p4_2, i16 0, i64 0, i1 0, i1 0, i32 1, i32 4)
  %v2_0 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.s2g.tile.2d(ptr addrspace(3) %v2_0, ptr %p0_1, i32 16, i32 32, i64 %p6_1, i1 0)
  ret void
}
define  void @f9(i16 %p4_0, i64 %p6_2, ptr %p0_0, i32 %p5_2, i32 %p5_0, ptr addrspace(7) %p3_1, i16 %p4_2, ptr addrspace(7) %p3_0, ptr %p0_1, i64 %p6_0, ptr addrspace(3) %p2_2, i32 %p5_1, ptr addrspace(3) %p2_1, i64 %p6_1, i16 %p4_1, ptr addrspace(7) %p3_2, ptr %p0_2, ptr addrspace(1) %p1_2, ptr addrspace(1) %p1_1, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_0) {
  call void @llvm.nvvm.applypriority.async.bulk.evict.priority(ptr addrspace(1) %p1_2, i32 16, i32 0)
  ret void
}
define  void @f10(ptr addrspace(3) %p2_0, ptr %p0_1, i16 %p4_0, ptr addrspace(3) %p2_1, i64 %p6_1, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_2, i32 %p5_1, i64 %p6_2, i16 %p4_1, ptr %p0_0, ptr %p0_2, ptr addrspace(7) %p3_2, i64 %p6_0, i32 %p5_2, i16 %p4_2, ptr addrspace(7) %p3_0, ptr addrspace(7) %p3_1, ptr addrspace(1) %p1_0, ptr addrspace(1) %p1_1, i32 %p5_0) {
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta.relaxed(ptr addrspace(3) %p2_0, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_0, i32 1, i32 %p5_1, i32 %p5_1, i64 -1, i1 1, i1 0, i32 0, i32 1)
  %v1_0 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta.relaxed(ptr addrspace(3) %v1_0, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_0, i32 %p5_1, i32 1, i32 %p5_0, i64 16, i1 0, i1 0, i32 0, i32 2)
  %v2_2 = add i64 %p6_0, 2
  call void @llvm.nvvm.cp.async.bulk.prefetch.L2(ptr addrspace(1) %p1_0, i32 32, i64 %v2_2, i1 0)
  ret void
}
define  void @f11(ptr %p0_1, i64 %p6_2, i32 %p5_0, i16 %p4_2, ptr addrspace(1) %p1_1, ptr addrspace(3) %p2_0, i16 %p4_0, i32 %p5_1, ptr addrspace(3) %p2_2, ptr addrspace(3) %p2_1, ptr %p0_0, ptr addrspace(7) %p3_0, i64 %p6_1, ptr addrspace(7) %p3_2, i16 %p4_1, i64 %p6_0, ptr addrspace(1) %p1_2, i32 %p5_2, ptr %p0_2, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_1) {
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.tile.override.addr.1d(ptr %p0_0, ptr addrspace(1) %p1_0, i32 0, i64 %p6_1, i1 1)
  %v1_1 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  %v1_4 = add i32 %p5_0, 5
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster.relaxed.i32(ptr addrspace(7) %p3_1, ptr addrspace(3) %v1_1, ptr addrspace(1) %p1_2, i32 %p5_1, i32 %v1_4, i64 %p6_0, i1 0, i1 0, i32 2, i32 4)
  call void @llvm.nvvm.cp.async.bulk.prefetch.evict.priority(ptr addrspace(1) %p1_2, i32 16, i32 1)
  ret void
}
define  void @f12(ptr %p0_2, i16 %p4_0, ptr addrspace(1) %p1_2, ptr addrspace(3) %p2_1, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_0, ptr %p0_1, i32 %p5_0, ptr addrspace(3) %p2_0, i32 %p5_1, i32 %p5_2, ptr addrspace(7) %p3_1, ptr addrspace(7) %p3_2, i16 %p4_1, i64 %p6_1, i16 %p4_2, ptr %p0_0, i64 %p6_0, ptr addrspace(1) %p1_1, i64 %p6_2) {
  %v0_1 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  %v0_7 = add i16 %p4_0, 6
  %v0_8 = add i32 %p5_2, 3
  %v0_9 = add i32 %p5_2, 3
  %v0_10 = add i64 %p6_1, 7
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.override.addr.dim.stride.2d(ptr addrspace(3) %p2_1, ptr addrspace(3) %v0_1, ptr %p0_2, ptr addrspace(1) %p1_0, i16 1, i16 %p4_1, i32 %p5_0, i16 %v0_7, i32 %v0_8, i32 %v0_9, i64 %v0_10, i1 0, i32 4)
  %v1_6 = add i16 %p4_0, 1
  %v1_7 = add i32 %p5_2, 6
  %v1_8 = add i32 %p5_1, 4
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.tile.override.addr.dim.stride.5d(ptr %p0_0, ptr addrspace(1) %p1_1, i16 0, i16 %p4_2, i16 %p4_0, i16 16, i16 %v1_6, i32 %v1_7, i32 %v1_8, i32 32, i32 %p5_0, i16 %p4_2, i32 %p5_2, i32 %p5_0, i32 %p5_0, i32 16, i32 -1, i64 1, i1 1)
  ret void
}
define  void @f13(ptr addrspace(1) %p1_1, i16 %p4_1, ptr addrspace(1) %p1_0, ptr addrspace(1) %p1_2, ptr addrspace(3) %p2_1, i64 %p6_2, i16 %p4_0, i16 %p4_2, i32 %p5_1, ptr addrspace(7) %p3_0, ptr addrspace(3) %p2_2, ptr %p0_1, ptr %p0_0, ptr addrspace(7) %p3_2, i64 %p6_0, ptr addrspace(3) %p2_0, ptr %p0_2, i32 %p5_2, i64 %p6_1, i32 %p5_0, ptr addrspace(7) %p3_1) {
  %v0_2 = add i32 %p5_0, 7
  call void @llvm.nvvm.cp.async.ca.shared.global.16.s(ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_2, i32 %v0_2)
  %v1_1 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) %p2_2, ptr addrspace(1) %v1_1)
  %v2_3 = getelementptr i8, ptr addrspace(1) %p1_2, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.override.addr.3d.i32(ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_2, ptr %p0_0, ptr addrspace(1) %v2_3, i32 0, i32 %p5_1, i32 %p5_2, i32 %p5_1, i64 %p6_0, i1 0, i1 0, i32 1, i32 5)
  ret void
}
define  void @f14(ptr %p0_1, ptr addrspace(7) %p3_0, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_1, i32 %p5_1, i64 %p6_0, i16 %p4_2, ptr addrspace(1) %p1_2, ptr addrspace(1) %p1_0, ptr addrspace(3) %p2_2, i64 %p6_2, i32 %p5_0, ptr %p0_2, ptr addrspace(3) %p2_0, i64 %p6_1, ptr %p0_0, i16 %p4_0, i16 %p4_1, i32 %p5_2, ptr addrspace(7) %p3_1) {
  %v0_1 = add i32 %p5_2, 7
  %v0_2 = add i64 %p6_0, 9
  call void @llvm.nvvm.cp.async.bulk.prefetch.L2(ptr addrspace(1) %p1_0, i32 %v0_1, i64 %v0_2, i1 1)
  ret void
}
define  void @f15(ptr addrspace(7) %p3_1, i16 %p4_0, ptr addrspace(1) %p1_0, ptr addrspace(3) %p2_2, i32 %p5_1, ptr addrspace(7) %p3_2, ptr %p0_0, i32 %p5_2, ptr %p0_2, ptr addrspace(1) %p1_2, ptr addrspace(7) %p3_0, ptr %p0_1, i16 %p4_2, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_1, i64 %p6_0, i32 %p5_0, i64 %p6_1, ptr addrspace(3) %p2_1, i64 %p6_2, i16 %p4_1) {
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.tile.override.addr.4d(ptr %p0_2, ptr addrspace(1) %p1_0, i32 16, i32 32, i32 %p5_1, i32 %p5_0, i64 %p6_1, i1 0)
  %v1_1 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.1d.i16(ptr addrspace(7) %p3_0, ptr addrspace(3) %v1_1, ptr %p0_0, i32 %p5_1, i16 %p4_2, i64 %p6_2, i1 0, i1 1, i32 1, i32 0)
  ret void
}
define  void @f16(i64 %p6_0, ptr addrspace(7) %p3_0, ptr addrspace(7) %p3_1, ptr %p0_0, i16 %p4_0, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_1, i32 %p5_0, i16 %p4_2, ptr %p0_1, ptr addrspace(3) %p2_1, i32 %p5_1, i16 %p4_1, ptr addrspace(1) %p1_2, i32 %p5_2, ptr addrspace(3) %p2_0, ptr %p0_2, i64 %p6_1, ptr addrspace(7) %p3_2, ptr addrspace(1) %p1_0, i64 %p6_2) {
  %v0_2 = add i32 %p5_1, 6
  %v0_3 = add i32 %p5_1, 7
  %v0_7 = add i16 %p4_1, 1
  call void @llvm.nvvm.applypriority.async.bulk.tensor.evict.priority.im2col.w.5d(ptr %p0_2, i32 -1, i32 %v0_2, i32 %v0_3, i32 16, i32 %p5_0, i16 %p4_1, i16 %v0_7, i32 0)
  ret void
}
define  void @f17(ptr addrspace(7) %p3_0, i16 %p4_2, ptr addrspace(1) %p1_2, ptr addrspace(1) %p1_0, ptr %p0_0, i64 %p6_1, ptr addrspace(7) %p3_2, ptr addrspace(7) %p3_1, i16 %p4_0, i32 %p5_1, ptr addrspace(3) %p2_0, i64 %p6_0, i32 %p5_2, ptr %p0_1, i32 %p5_0, ptr addrspace(1) %p1_1, ptr %p0_2, ptr addrspace(3) %p2_2, i64 %p6_2, i16 %p4_1, ptr addrspace(3) %p2_1) {
  %v0_1 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  %v0_3 = getelementptr i8, ptr addrspace(1) %p1_0, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.override.addr.3d(ptr addrspace(3) %p2_0, ptr addrspace(3) %v0_1, ptr %p0_2, ptr addrspace(1) %v0_3, i32 16, i32 32, i32 16, i64 %p6_1, i1 0, i32 5)
  ret void
}
define  void @f18(ptr %p0_2, ptr addrspace(3) %p2_0, i64 %p6_0, ptr addrspace(1) %p1_1, i32 %p5_2, ptr addrspace(3) %p2_1, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_0, i64 %p6_1, ptr addrspace(7) %p3_2, i16 %p4_2, i64 %p6_2, ptr addrspace(7) %p3_1, ptr addrspace(7) %p3_0, i32 %p5_0, i16 %p4_1, i16 %p4_0, ptr addrspace(1) %p1_2, ptr %p0_1, ptr %p0_0, i32 %p5_1) {
  %v0_3 = add i32 %p5_0, 8
  %v0_4 = add i32 %p5_2, 2
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster.relaxed.i32(ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_0, i32 %v0_3, i32 %v0_4, i64 %p6_0, i1 0, i1 1, i32 2, i32 2)
  ret void
}
define  void @f19(i16 %p4_2, i32 %p5_1, i32 %p5_0, ptr addrspace(3) %p2_2, i32 %p5_2, i64 %p6_0, ptr addrspace(1) %p1_0, i64 %p6_2, i64 %p6_1, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_2, ptr addrspace(3) %p2_1, ptr addrspace(7) %p3_2, ptr %p0_0, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_1, i16 %p4_1, ptr %p0_1, i16 %p4_0, ptr %p0_2) {
  %v0_0 = getelementptr i8, ptr %p0_2, i32 128
  %v0_8 = add i16 %p4_0, 9
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.evict.priority.im2col.w.override.addr.5d(ptr %v0_0, ptr addrspace(1) %p1_0, i32 32, i32 %p5_2, i32 0, i32 16, i32 %p5_1, i16 %p4_0, i16 %v0_8, i32 0)
  ret void
}
define  void @f20(ptr addrspace(1) %p1_2, i32 %p5_2, i64 %p6_0, i32 %p5_1, i16 %p4_1, ptr %p0_2, ptr addrspace(7) %p3_1, ptr addrspace(7) %p3_0, ptr addrspace(3) %p2_2, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_0, i64 %p6_1, i16 %p4_2, i64 %p6_2, ptr %p0_1, i32 %p5_0, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_1, i16 %p4_0, ptr %p0_0) {
  %v0_1 = getelementptr i8, ptr %p0_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.im2col.w.4d(ptr addrspace(3) %p2_2, ptr %v0_1, i32 %p5_2, i32 %p5_1, i32 1, i32 %p5_2, i64 %p6_2, i32 7, i1 0)
  %v1_0 = getelementptr i8, ptr addrspace(7) %p3_2, i32 128
  %v1_2 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  %v1_4 = add i16 %p4_1, 1
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster.relaxed.i16(ptr addrspace(7) %v1_0, ptr addrspace(3) %p2_1, ptr addrspace(1) %v1_2, i32 0, i16 %v1_4, i64 0, i1 1, i1 0, i32 2, i32 5)
  ret void
}
define  void @f21(i32 %p5_0, i16 %p4_0, ptr addrspace(3) %p2_0, i32 %p5_1, i64 %p6_2, i32 %p5_2, ptr addrspace(1) %p1_2, ptr %p0_0, ptr addrspace(7) %p3_0, i16 %p4_2, ptr %p0_1, ptr %p0_2, ptr addrspace(3) %p2_1, i64 %p6_0, i16 %p4_1, ptr addrspace(3) %p2_2, i64 %p6_1, ptr addrspace(7) %p3_2, ptr addrspace(1) %p1_1, ptr addrspace(7) %p3_1, ptr addrspace(1) %p1_0) {
  call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_2)
  %v1_0 = getelementptr i8, ptr %p0_0, i32 128
  %v1_2 = add i32 %p5_2, 7
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.im2col.w.4d(ptr %v1_0, i32 %p5_2, i32 %v1_2, i32 -1, i32 %p5_2, i16 -1, i16 0, i64 %p6_0, i1 0)
  %v2_1 = add i32 %p5_2, 5
  call void @llvm.nvvm.applypriority.async.bulk.tensor.evict.priority.tile.4d(ptr %p0_2, i32 %v2_1, i32 16, i32 16, i32 16, i32 0)
  ret void
}
define  void @f22(i64 %p6_1, i32 %p5_2, ptr addrspace(3) %p2_2, i64 %p6_0, ptr addrspace(7) %p3_2, ptr addrspace(7) %p3_1, ptr %p0_0, i16 %p4_1, ptr %p0_2, ptr %p0_1, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_2, i64 %p6_2, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_1, i16 %p4_0, i16 %p4_2, i32 %p5_0, i32 %p5_1) {
  %v0_0 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.tile.3d(ptr addrspace(3) %v0_0, ptr addrspace(3) %p2_2, ptr %p0_0, i32 16, i32 %p5_0, i32 %p5_1, i64 %p6_1, i1 1, i32 1)
  ret void
}
define  void @f23(ptr addrspace(7) %p3_1, ptr addrspace(7) %p3_2, i64 %p6_0, i32 %p5_2, i16 %p4_2, ptr %p0_0, ptr %p0_2, i16 %p4_0, i64 %p6_2, ptr %p0_1, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_1, i32 %p5_1, i32 %p5_0, ptr addrspace(1) %p1_2, i16 %p4_1, ptr addrspace(3) %p2_2, ptr addrspace(3) %p2_0, ptr addrspace(1) %p1_0, i64 %p6_1, ptr addrspace(7) %p3_0) {
  %v0_1 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cta.relaxed(ptr addrspace(3) %p2_1, ptr addrspace(3) %v0_1, ptr addrspace(1) %p1_1, i32 -1, i32 16, i32 16, i64 0, i1 1, i1 0, i32 2, i32 0)
  ret void
}
define  void @f24(i32 %p5_0, ptr addrspace(3) %p2_1, ptr addrspace(7) %p3_2, i16 %p4_0, ptr %p0_2, ptr addrspace(7) %p3_1, ptr addrspace(1) %p1_2, i64 %p6_1, ptr addrspace(1) %p1_1, ptr addrspace(3) %p2_2, ptr addrspace(7) %p3_0, ptr %p0_0, ptr addrspace(3) %p2_0, i32 %p5_2, ptr %p0_1, i64 %p6_0, i16 %p4_2, i64 %p6_2, i16 %p4_1, i32 %p5_1, ptr addrspace(1) %p1_0) {
  %v0_0 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  %v0_1 = getelementptr i8, ptr addrspace(3) %p2_2, i32 128
  %v0_7 = add i32 %p5_2, 3
  %v0_9 = add i16 %p4_0, 8
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.cta.im2col.override.addr.5d(ptr addrspace(3) %v0_0, ptr addrspace(3) %v0_1, ptr %p0_2, ptr addrspace(1) %p1_0, i32 32, i32 %p5_0, i32 32, i32 %v0_7, i32 %p5_2, i16 %v0_9, i16 32, i16 %p4_2, i64 1, i1 0, i32 3)
  call void @llvm.nvvm.cp.async.ca.shared.global.8(ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_0)
  ret void
}
define  void @f25(i16 %p4_0, ptr addrspace(3) %p2_2, ptr %p0_0, i16 %p4_1, ptr addrspace(7) %p3_2, ptr addrspace(1) %p1_2, i64 %p6_2, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_1, i32 %p5_0, ptr %p0_1, ptr addrspace(7) %p3_1, i32 %p5_1, i32 %p5_2, ptr %p0_2, ptr addrspace(3) %p2_1, i64 %p6_0, ptr addrspace(1) %p1_0, i16 %p4_2, ptr addrspace(3) %p2_0, i64 %p6_1) {
  call void @llvm.nvvm.applypriority.async.bulk.evict.priority(ptr addrspace(1) %p1_2, i32 0, i32 0)
  call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_2)
  %v2_0 = getelementptr i8, ptr addrspace(3) %p2_1, i32 128
  %v2_1 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.cg.shared.global.16.s(ptr addrspace(3) %v2_0, ptr addrspace(1) %v2_1, i32 16)
  ret void
}
define  void @f26(i32 %p5_2, i32 %p5_1, ptr addrspace(1) %p1_0, i16 %p4_2, i64 %p6_1, ptr addrspace(7) %p3_2, ptr addrspace(3) %p2_2, ptr addrspace(1) %p1_2, ptr addrspace(3) %p2_1, i16 %p4_0, i16 %p4_1, ptr addrspace(7) %p3_1, i64 %p6_0, i64 %p6_2, ptr %p0_2, i32 %p5_0, ptr %p0_0, ptr %p0_1, ptr addrspace(3) %p2_0, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_1) {
  %v0_2 = getelementptr i8, ptr addrspace(1) %p1_0, i32 128
  %v0_3 = add i32 %p5_0, 3
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster.i16(ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, ptr addrspace(1) %v0_2, i32 %v0_3, i16 %p4_0, i64 %p6_0, i1 1, i1 0, i32 5)
  ret void
}
define  void @f27(i64 %p6_0, i16 %p4_2, i64 %p6_1, ptr %p0_2, i32 %p5_1, i64 %p6_2, ptr addrspace(7) %p3_2, ptr addrspace(1) %p1_1, i32 %p5_0, ptr addrspace(1) %p1_2, i32 %p5_2, ptr %p0_1, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, ptr %p0_0, ptr addrspace(3) %p2_2, ptr addrspace(3) %p2_1, i16 %p4_1, i16 %p4_0) {
  %v0_0 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  %v0_5 = add i64 %p6_2, 8
  call void @llvm.nvvm.cp.async.bulk.tensor.reduce.tile.override.addr.2d(ptr addrspace(3) %v0_0, ptr %p0_0, ptr addrspace(1) %p1_0, i32 16, i32 %p5_1, i64 %v0_5, i32 0, i1 0)
  call void @llvm.nvvm.cp.async.bulk.tensor.g2s.tile.3d.i16(ptr addrspace(7) %p3_0, ptr addrspace(3) %p2_2, ptr %p0_0, i32 %p5_0, i32 0, i32 0, i16 -1, i64 %p6_0, i1 1, i1 1, i32 0, i32 2)
  %v2_0 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  %v2_1 = getelementptr i8, ptr addrspace(3) %p2_0, i32 128
  call void @llvm.nvvm.cp.async.bulk.shared.cta.to.global(ptr addrspace(1) %v2_0, ptr addrspace(3) %v2_1, i32 32, i64 %p6_2, i1 0)
  ret void
}
define  void @f28(i32 %p5_0, i64 %p6_2, i64 %p6_0, i64 %p6_1, ptr %p0_1, ptr addrspace(7) %p3_1, ptr addrspace(3) %p2_0, i16 %p4_0, ptr %p0_0, ptr addrspace(1) %p1_1, ptr addrspace(7) %p3_0, ptr addrspace(1) %p1_2, i32 %p5_1, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_2, i16 %p4_2, i32 %p5_2, i16 %p4_1, ptr addrspace(3) %p2_1, ptr %p0_2, ptr addrspace(3) %p2_2) {
  call void @llvm.nvvm.applypriority.async.bulk.evict.priority(ptr addrspace(1) %p1_0, i32 1, i32 0)
  %v1_0 = getelementptr i8, ptr addrspace(7) %p3_2, i32 128
  call void @llvm.nvvm.cp.async.bulk.global.to.shared.cluster.relaxed.i16(ptr addrspace(7) %v1_0, ptr addrspace(3) %p2_1, ptr addrspace(1) %p1_0, i32 %p5_0, i16 %p4_1, i64 32, i1 1, i1 1, i32 3, i32 5)
  %v2_0 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.bulk.prefetch.evict.priority(ptr addrspace(1) %v2_0, i32 %p5_0, i32 1)
  ret void
}
define  void @f29(ptr addrspace(1) %p1_1, i16 %p4_2, ptr addrspace(3) %p2_0, ptr addrspace(7) %p3_2, i64 %p6_1, i16 %p4_1, ptr %p0_0, ptr addrspace(7) %p3_1, ptr addrspace(1) %p1_2, i64 %p6_0, ptr %p0_1, i32 %p5_2, i64 %p6_2, ptr addrspace(3) %p2_2, i16 %p4_0, ptr %p0_2, i32 %p5_1, ptr addrspace(1) %p1_0, ptr addrspace(7) %p3_0, i32 %p5_0, ptr addrspace(3) %p2_1) {
  %v0_2 = add i16 %p4_2, 8
  call void @llvm.nvvm.cp.async.bulk.tensor.prefetch.tile.override.addr.dim.1d(ptr %p0_0, ptr addrspace(1) %p1_2, i16 %v0_2, i32 16, i64 16, i1 0)
  %v1_1 = getelementptr i8, ptr addrspace(1) %p1_1, i32 128
  call void @llvm.nvvm.cp.async.cg.shared.global.16(ptr addrspace(3) %p2_2, ptr addrspace(1) %v1_1)
  ret void
}
