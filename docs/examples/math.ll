target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @exponential(ptr addrspace(1) %data) {
  %x = load float, ptr addrspace(1) %data
  %y = call float @llvm.exp.f32(float %x)
  store float %y, ptr addrspace(1) %data
  ret void
}
