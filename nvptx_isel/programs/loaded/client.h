/* What both stand-in libraries use. client.py has the other side of the protocol. */
#include <stdint.h>

#define MOST_WORDS 20

typedef struct {
  unsigned x, y, z;
} dim3;

/* Has the server run an entry point, and gives its result. */
uint64_t nvptx_isel_call(uint64_t entry, void *caller, const uint64_t words[MOST_WORDS]);
int nvptx_isel_is_connected(void);

#define CALL(entry, ...) nvptx_isel_call(entry, __builtin_return_address(0), (uint64_t[MOST_WORDS]){__VA_ARGS__})
