/* What the code that nvcc writes around a kernel calls.

   A large library registers a hundred thousand kernels as it loads, so they are listed here until the server asks.
*/
#include <stdlib.h>

#include "client.h"

#define MOST_NESTED 16

typedef struct Registered {
  const void *host;
  const void *wrapper;
  const char *name;
  struct Registered *next;
} Registered;

typedef struct {
  dim3 grid, block;
  size_t shared;
  void *stream;
} Configuration;

static Registered *_Atomic registered;
static _Thread_local Configuration configurations[MOST_NESTED];
static _Thread_local int nested;

uint64_t __nvptxIselUnregister(const void *wrapper);

static void enter(const void *host, const void *wrapper, const char *name) {
  Registered *entry = malloc(sizeof *entry);
  if (!entry) abort();
  *entry = (Registered){host, wrapper, name, registered};
  registered = entry;
}

const Registered *nvptx_isel_registered(const void *host) {
  const Registered *entry = registered;
  while (entry && entry->host != host) entry = entry->next;
  return entry;
}

/* The handle of a module is the address of its wrapper. */
void *__cudaRegisterFatBinary(void *wrapper) { return wrapper; }
void __cudaRegisterFatBinaryEnd(void *wrapper) {}
char __cudaInitModule(void *wrapper) { return 1; }

void __cudaUnregisterFatBinary(void *wrapper) {
  if (nvptx_isel_is_connected()) __nvptxIselUnregister(wrapper);
}

void __cudaRegisterFunction(void *wrapper, const void *host, char *unused, const char *name) { enter(host, wrapper, name); }
void __cudaRegisterVar(void *wrapper, const void *host, char *unused, const char *name) { enter(host, wrapper, name); }

int __cudaGetKernel(const void **handle, const void *host) {
  *handle = host;
  return 0;
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
  if (nested == MOST_NESTED) abort();
  configurations[nested++] = (Configuration){grid, block, shared, stream};
  return 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  if (!nested) return 52; /* cudaErrorMissingConfiguration */
  Configuration last = configurations[--nested];
  *grid = last.grid;
  *block = last.block;
  *shared = last.shared;
  *stream = last.stream;
  return 0;
}
