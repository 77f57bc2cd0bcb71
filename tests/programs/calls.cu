// Each scene uses a part of CUDA's runtime. The first argument chooses one.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

__global__ void add(int *x, int n) { atomicAdd(x + threadIdx.x, n); }
__global__ void fill(int *x) { x[threadIdx.x] = threadIdx.x; }
__global__ void count(unsigned long long *x) { for (;;) atomicAdd(x, 1); }

int *zeros() {
  int *x;
  cudaMalloc(&x, 32 * sizeof(int));
  cudaMemset(x, 0, 32 * sizeof(int));
  return x;
}

void show(int *x) {
  int host[32] = {};
  cudaError_t status = cudaMemcpy(host, x, sizeof host, cudaMemcpyDeviceToHost);
  printf("%d %s\n", host[31], cudaGetErrorName(status));
}

int main(int, char **words) {
  std::string scene = words[1];
  int *x = zeros(), *pinned;
  cudaMallocHost(&pinned, 32 * sizeof(int));
  cudaStream_t one, other;
  cudaStreamCreate(&one);
  cudaStreamCreate(&other);
  if (scene == "threads") {
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; i++) threads.emplace_back([=] { for (int j = 0; j < 5; j++) add<<<1, 32>>>(x, 2); });
    for (auto &thread : threads) thread.join();
  } else if (scene == "registered") {
    static int own[32];
    own[31] = 5;
    cudaHostRegister(own, sizeof own, 0);
    add<<<1, 32>>>(own, 2);
    cudaMemcpy(x, own, sizeof own, cudaMemcpyDefault);
  } else if (scene == "branches") {
    cudaEvent_t fork, join;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    cudaEventCreate(&fork);
    cudaEventCreate(&join);
    cudaStreamBeginCapture(one, cudaStreamCaptureModeGlobal);
    fill<<<1, 32, 0, one>>>(x);
    cudaEventRecord(fork, one);
    cudaStreamWaitEvent(other, fork);
    add<<<1, 32, 0, other>>>(x, 4);
    cudaEventRecord(join, other);
    cudaStreamWaitEvent(one, join);
    cudaStreamEndCapture(one, &graph);
    cudaGraphInstantiate(&ready, graph);
    for (int i = 0; i < 2; i++) cudaGraphLaunch(ready, one);
  } else if (scene == "callback") {
    cudaLaunchHostFunc(one, [](void *data) { ((int *)data)[31] = 9; }, pinned);
    cudaMemcpyAsync(x, pinned, 32 * sizeof(int), cudaMemcpyHostToDevice, one);
  } else if (scene == "copy-race") {
    fill<<<1, 32, 0, one>>>(x);
    cudaMemcpyAsync(pinned, x, 32 * sizeof(int), cudaMemcpyDeviceToHost, other);
  } else if (scene == "early-free") {
    int *y;
    cudaMallocAsync(&y, 32 * sizeof(int), one);
    fill<<<1, 32, 0, one>>>(y);
    cudaFreeAsync(y, other);
  } else if (scene == "long-copy") {
    cudaMemcpy(x + 1, pinned, 32 * sizeof(int), cudaMemcpyHostToDevice);
  } else if (scene == "second-free") {
    cudaFreeHost(pinned);
    cudaFreeHost(pinned);
  } else if (scene == "overrun") {
    fill<<<1, 64>>>(x);
  } else if (scene == "unwritten") {
    cudaMalloc(&x, 32 * sizeof(int));
    fill<<<1, 16>>>(x);
    cudaMemcpy(pinned, x, 32 * sizeof(int), cudaMemcpyDeviceToHost);
    return 0;
  } else if (scene == "lacking") {
    cudaIpcMemHandle_t handle;
    cudaIpcGetMemHandle(&handle, x);
  } else if (scene == "crash") {
    abort();
  } else if (scene == "endless") {
    printf("%d\n", getpid());
    fflush(stdout);
    count<<<1, 32>>>((unsigned long long *)x);
  }
  show(x);
}
