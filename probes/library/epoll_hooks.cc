// Times the epoll calls of libuv, Asio and libevent. The hooks that those libraries offer miss I/O
// callbacks or mistake a signal for work, and the call itself is exact.

#include <fcntl.h>
#include <loopwatch/probe.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "probes/core/import_hook.h"
#include "probes/core/raw_file.h"
#include "probes/core/saved_errno.h"
#include "probes/library/registry.h"

namespace loopwatch::probe {
namespace {

// The loop on `fd`, which the calling thread then works for, or null.
[[gnu::noinline]] LibraryLoop* SwitchToLoopOn(int fd) {
  LibraryLoop* const loop = fd >= 0 ? g_library_loops.FindAndHold(fd) : nullptr;
  if (loop == nullptr) {
    if (t_worker.loop != nullptr && t_worker.loop->ended()) StopWorking();
    return nullptr;
  }
  const bool working = WorkFor(*loop);
  loop->Release();
  return working ? loop : nullptr;
}

[[gnu::noinline]] void FireSentinel(LibraryLoop& loop, std::uint64_t now_ns) {
  loop.inline_sentinel().Fire(loop.recorder(), now_ns, loop.running());
  KeepUp(loop, now_ns);
}

// `wait` makes the library's call with a timeout in nanoseconds, negative for none.
template <typename Wait>
[[gnu::always_inline]] inline int TimeEpoll(int fd, std::int64_t timeout_ns, Wait wait) {
  LibraryLoop* loop = t_worker.loop;
  if (loop == nullptr || loop->descriptor() != fd || fd < 0) loop = SwitchToLoopOn(fd);
  if (loop == nullptr) return wait(timeout_ns);
  InlineSentinel& sentinel = loop->inline_sentinel();
  for (std::uint64_t now_ns = t_worker.clock.NowNs();;) {
    if (sentinel.IsDue(now_ns)) [[unlikely]] {
      FireSentinel(*loop, now_ns);
    }
    const std::int64_t piece_ns = sentinel.Cut(timeout_ns, now_ns);
    if (!loop->BeginWait(now_ns, piece_ns)) return wait(timeout_ns);
    const int events = wait(piece_ns);
    const std::uint64_t began_ns =
        std::exchange(now_ns, piece_ns != 0 ? t_worker.clock.NowNs() : now_ns);
    // A signal handler may have forked, or another thread ended the watch.
    const bool watched = t_worker.loop == loop && !loop->ended();
    if (watched) {
      sentinel.NoteWait(began_ns, piece_ns, now_ns);
      loop->EndWait(now_ns, t_worker.tid);
    }
    if (events != 0 || piece_ns == timeout_ns) return events;
    if (!watched) {
      errno = EINTR;  // The descriptor may be gone, so the library decides whether to wait on.
      return -1;
    }
    if (timeout_ns < 0) continue;
    timeout_ns -= static_cast<std::int64_t>(now_ns - began_ns);
    if (timeout_ns <= 0) return 0;
  }
}

int ToTimeoutMs(std::int64_t timeout_ns) {
  return timeout_ns < 0 ? -1 : TimeoutMsUntil(static_cast<std::uint64_t>(timeout_ns), 0);
}

int OnEpollWait(int fd, epoll_event* events, int capacity, int timeout_ms) {
  return TimeEpoll(fd, TimeoutNs(timeout_ms), [=](std::int64_t timeout_ns) {
    return Hooked<OnEpollWait>::next()(fd, events, capacity, ToTimeoutMs(timeout_ns));
  });
}

int OnEpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms, const sigset_t* mask) {
  return TimeEpoll(fd, TimeoutNs(timeout_ms), [=](std::int64_t timeout_ns) {
    return Hooked<OnEpollPwait>::next()(fd, events, capacity, ToTimeoutMs(timeout_ns), mask);
  });
}

int OnEpollPwait2(int fd, epoll_event* events, int capacity, const timespec* timeout,
                  const sigset_t* mask) {
  const auto wait = [=](const timespec* limit) {
    return Hooked<OnEpollPwait2>::next()(fd, events, capacity, limit, mask);
  };
  if (!IsValidTimeout(timeout)) return wait(timeout);
  return TimeEpoll(fd, TimeoutNs(timeout), [=](std::int64_t timeout_ns) {
    const timespec limit = ToTimespec(static_cast<std::uint64_t>(timeout_ns));
    return wait(timeout_ns < 0 ? timeout : &limit);
  });
}

void EndLoopOn(int fd) {
  LibraryLoop* const loop = fd >= 0 ? g_library_loops.FindAndHold(fd) : nullptr;
  if (loop == nullptr) return;
  if (IsLoopOwner()) EndLibraryLoop(*loop);
  loop->Release();
}

int OnClose(int fd) {
  EndLoopOn(fd);
  return Hooked<OnClose>::next()(fd);
}

// libuv closes its descriptors through syscall(). On both architectures a variadic call passes
// these integers as a plain one does.
long OnSyscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_close) EndLoopOn(static_cast<int>(a));
  const auto next = reinterpret_cast<void*>(Hooked<OnSyscall>::next());
  return reinterpret_cast<long (*)(long, ...)>(next)(number, a, b, c, d, e, f);
}

bool HookEpollCalls() {
  HookImportsEverywhere(
      std::array{Hooked<OnClose>::For("close"), Hooked<OnSyscall>::For("syscall")});
  return HookImportsEverywhere(std::array{Hooked<OnEpollWait>::For("epoll_wait"),
                                          Hooked<OnEpollPwait>::For("epoll_pwait"),
                                          Hooked<OnEpollPwait2>::For("epoll_pwait2")});
}

// Changing a registration fails, with no effect, on every descriptor but the set that has it.
int EpollSetHolding(int marker) {
  constexpr rlim_t kMostDescriptors = 1 << 20;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  const auto limit = static_cast<int>(std::min(descriptors.rlim_cur, kMostDescriptors));
  for (int fd = 0; fd < limit; ++fd) {
    epoll_event no_events{};
    if (epoll_ctl(fd, EPOLL_CTL_MOD, marker, &no_events) == 0) return fd;
  }
  return -ENOTSUP;
}

}  // namespace
}  // namespace loopwatch::probe

int loopwatch_open_epoll(const loopwatch_options* options, int epoll_fd, loopwatch_loop** loop) {
  namespace probe = loopwatch::probe;
  if (loop == nullptr) return -EINVAL;
  *loop = nullptr;
  // The sentinel has one writer.
  if (options != nullptr && options->concurrent_waits != 0) return -EINVAL;
  const probe::SavedErrno saved;
  if (fcntl(epoll_fd, F_GETFD) < 0) return -EBADF;
  if (!probe::HookEpollCalls()) return -ENOTSUP;
  return probe::OpenLibraryLoop(options, {loopwatch::abi::kHasSentinel, epoll_fd}, loop);
}

int loopwatch_find_epoll(void (*add)(void*, int), void (*remove)(void*), void* context) {
  const loopwatch::probe::SavedErrno saved;
  const int marker = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (marker < 0) return -errno;
  add(context, marker);
  const int found = loopwatch::probe::EpollSetHolding(marker);
  remove(context);
  loopwatch::probe::CloseRaw(marker);
  return found;
}
