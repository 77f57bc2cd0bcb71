// The five kernels of tools/benchmark_cuda.py. Its macros make this text CUDA, OpenCL or C.
// In C a block is one call, and EACH_THREAD is a loop. Elsewhere it runs its body once.

KERNEL narrow(GLOBAL unsigned *in, GLOBAL unsigned *out, int n) {
  EACH_THREAD {
    unsigned state = t + 7, total = 0;
    for (int step = 0; step < n; step++) {
      state ^= state << 7;
      state ^= state >> 9;
      total += state & 63;
    }
    out[t] = total;
  }
}

KERNEL tiled(GLOBAL unsigned *in, GLOBAL unsigned *out, int n) {
  SHARED unsigned a[256], b[256], sums[256];
  int top = BLOCK / (n / 16) * 16, left = BLOCK % (n / 16) * 16;
  EACH_THREAD sums[t] = 0;
  for (int k = 0; k < n; k += 16) {
    EACH_THREAD {
      a[t] = in[(top + t / 16) * n + k + t % 16];
      b[t] = in[(k + t / 16) * n + left + t % 16];
    }
    BARRIER;
    EACH_THREAD {
      unsigned sum = sums[t];
      for (int i = 0; i < 16; i++) sum += a[t / 16 * 16 + i] * b[i * 16 + t % 16];
      sums[t] = sum;
    }
    BARRIER;
  }
  EACH_THREAD out[(top + t / 16) * n + left + t % 16] = sums[t];
}

KERNEL divergent(GLOBAL unsigned *in, GLOBAL unsigned *out, int n) {
  EACH_THREAD {
    unsigned value = BLOCK * 256 + t + 1, steps = 0;
    while (value > 1) {
      value = value % 2 ? 3 * value + 1 : value / 2;
      steps++;
    }
    out[BLOCK * 256 + t] = steps;
  }
}

KERNEL histogram(GLOBAL unsigned *in, GLOBAL unsigned *out, int n) {
  SHARED unsigned counts[256];
  EACH_THREAD counts[t] = 0;
  BARRIER;
  EACH_THREAD for (int i = 0; i < n; i++) ADD(&counts[in[(BLOCK * n + i) * 256 + t] * 0x9e3779b1u >> 24], 1);
  BARRIER;
  EACH_THREAD ADD(&out[t], counts[t]);
}

KERNEL scan(GLOBAL unsigned *in, GLOBAL unsigned *out, int n) {
  SHARED unsigned sums[256], earlier[256];
  EACH_THREAD sums[t] = in[BLOCK * 256 + t];
  for (int reach = 1; reach < 256; reach *= 2) {
    BARRIER;
    EACH_THREAD earlier[t] = t < reach ? 0 : sums[t - reach];
    BARRIER;
    EACH_THREAD sums[t] += earlier[t];
  }
  EACH_THREAD out[BLOCK * 256 + t] = sums[t];
}
