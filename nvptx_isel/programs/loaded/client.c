/* The connection of a process to its server. It is made by the first call that needs it. */
#define _GNU_SOURCE
#include "client.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define SHARED_BYTES (1ull << 40)
#define RETURNED UINT64_MAX

enum { RETURN, READ, WRITE, RUN };

typedef struct {
  uint64_t entry, thread, caller, words[MOST_WORDS];
} Request;

typedef struct {
  uint64_t kind, words[4];
} Order;

typedef uint64_t Function(uint64_t, uint64_t, uint64_t);

static const pthread_mutex_t UNLOCKED = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int server = -1;
static char scratch[256];
static uint64_t threads;
static _Thread_local uint64_t thread;

void nvptx_isel_print(const char *text, size_t size) { fwrite(text, 1, size, stdout); }

_Noreturn void nvptx_isel_end(void) {
  fflush(NULL);
  _exit(1);
}

static _Noreturn void fail(const char *what) {
  if (errno == EFAULT) raise(SIGSEGV); /* The program has given a bad pointer. */
  fprintf(stderr, "nvptx-isel: %s: %s\n", what, strerror(errno));
  nvptx_isel_end();
}

static void transfer(void *data, size_t size, int is_sent) {
  while (size) {
    ssize_t done = is_sent ? send(server, data, size, MSG_NOSIGNAL) : recv(server, data, size, 0);
    if (done < 0 && errno == EINTR) continue;
    if (done == 0) errno = ECONNRESET;
    if (done <= 0) fail("the emulator has gone");
    data = (char *)data + done;
    size -= done;
  }
}

static void *find_symbol(const char *name) { return dlsym(RTLD_DEFAULT, name); }

/* Pinned and managed memory is a file in memory that both sides map. */
static void greet(void) {
  int file = memfd_create("nvptx-isel", MFD_CLOEXEC);
  if (file < 0 || ftruncate(file, SHARED_BYTES)) fail("cannot make memory for the device");
  void *shared = mmap(NULL, SHARED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
  if (shared == MAP_FAILED) fail("cannot map the memory of the device");
  madvise(shared, SHARED_BYTES, MADV_DONTDUMP);

  uint64_t facts[] = {(uintptr_t)shared, (uintptr_t)scratch, (uintptr_t)find_symbol, getpid()};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = {0};
  struct iovec data = {facts, sizeof facts};
  struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr *header = CMSG_FIRSTHDR(&message);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  header->cmsg_len = CMSG_LEN(sizeof file);
  memcpy(CMSG_DATA(header), &file, sizeof file);
  if (sendmsg(server, &message, MSG_NOSIGNAL) < 0) fail("cannot reach the emulator");
  close(file);
}

/* The path of the folder may be longer than the address of a socket can be. */
static void connect_to_server(void) {
  const char *path = getenv("NVPTX_ISEL_FOLDER");
  int folder = open(path ? path : "", O_PATH | O_CLOEXEC);
  if (folder < 0) fail("the emulator's folder, NVPTX_ISEL_FOLDER");
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/calls", folder);
  server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(server, (struct sockaddr *)&address, sizeof address)) fail("cannot reach the emulator");
  close(folder);
  greet();
}

/* The child of a fork gets a device of its own. */
static void forget_server(void) {
  if (server >= 0) close(server);
  server = -1;
  lock = UNLOCKED;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, forget_server); }

int nvptx_isel_is_connected(void) { return server >= 0; }

static uint64_t obey(void) {
  for (;;) {
    Order order;
    transfer(&order, sizeof order, 0);
    uint64_t *words = order.words;
    if (order.kind == RETURN) return words[0];
    if (order.kind == RUN) {
      Request result = {RETURNED, thread, 0, {((Function *)words[0])(words[1], words[2], words[3])}};
      transfer(&result, sizeof result, 1);
    } else {
      transfer((void *)words[0], words[1], order.kind == READ);
    }
  }
}

uint64_t nvptx_isel_call(uint64_t entry, void *caller, const uint64_t words[MOST_WORDS]) {
  int saved = errno;
  pthread_mutex_lock(&lock);
  if (server < 0) connect_to_server();
  if (!thread) thread = ++threads;
  Request request = {entry, thread, (uintptr_t)caller, {0}};
  memcpy(request.words, words, sizeof request.words);
  transfer(&request, sizeof request, 1);
  uint64_t result = obey();
  pthread_mutex_unlock(&lock);
  errno = saved;
  return result;
}
