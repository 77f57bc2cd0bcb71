// Reverses an array through shared memory. A barrier is missing, unless it is built with -DMENDED.
#include <cstdio>

__global__ void reverse(int *values) {
  __shared__ int tile[64];
  tile[threadIdx.x] = values[threadIdx.x];
#ifdef MENDED
  __syncthreads();
#endif
  values[threadIdx.x] = tile[63 - threadIdx.x];
}

int main() {
  int *values;
  cudaMallocManaged(&values, 64 * sizeof(int));
  for (int i = 0; i < 64; i++) values[i] = i;
  reverse<<<1, 64>>>(values);
  cudaDeviceSynchronize();
  printf("the first is %d\n", values[0]);
}
