target triple = "nvptx64-nvidia-cuda"

@tile = internal addrspace(3) global [128 x float] undef, align 128

define ptx_kernel void @fill(ptr %map) "nvvm.reqntid"="128" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %element = getelementptr float, ptr addrspace(3) @tile, i32 %thread
  store float 1.0, ptr addrspace(3) %element
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %leader = icmp eq i32 %thread, 0
  call void asm sideeffect "@$0 cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [$1, {0}], [$2];",
    "b,l,r"(i1 %leader, ptr %map, ptr addrspace(3) @tile)
  call void @llvm.nvvm.cp.async.bulk.commit.group()
  call void @llvm.nvvm.cp.async.bulk.wait.group(i32 0)
  ret void
}
