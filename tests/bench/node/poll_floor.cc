// Preloaded into Node.js: the least that timing its poll can cost, which is one read.

#include "tests/bench/poll_floor.h"

#include <dlfcn.h>

#include <csignal>

struct epoll_event;

extern "C" [[gnu::visibility("default")]] int epoll_pwait(  // NOLINT(*-identifier-naming)
    int fd, epoll_event* events, int capacity, int timeout_ms, const sigset_t* mask);

namespace {

const auto kNext = reinterpret_cast<decltype(&epoll_pwait)>(dlsym(RTLD_NEXT, "epoll_pwait"));

}  // namespace

int epoll_pwait(int fd, epoll_event* events, int capacity, int timeout_ms, const sigset_t* mask) {
  ReadCounter();
  return kNext(fd, events, capacity, timeout_ms, mask);
}
