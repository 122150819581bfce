// The waits that the preload probe times, and its life cycle.

#include <sys/epoll.h>

#include <algorithm>

#include "probes/core/blocked_signals.h"
#include "probes/core/clock.h"
#include "probes/core/cpu_sampler.h"
#include "probes/preload/host.h"
#include "probes/preload/next_function.h"
#include "probes/preload/poller.h"

namespace loopwatch::probe {

int EpollWait(int, epoll_event*, int, int) LOOPWATCH_EXPORT_AS(epoll_wait);
int EpollPwait(int, epoll_event*, int, int, const sigset_t*) LOOPWATCH_EXPORT_AS(epoll_pwait);
int EpollPwait2(int, epoll_event*, int, const timespec*, const sigset_t*)
    LOOPWATCH_EXPORT_AS(epoll_pwait2);
void StepAside() LOOPWATCH_EXPORT_AS(loopwatch_preload_step_aside);
const char* AsanDefaultOptions() LOOPWATCH_EXPORT_AS(__asan_default_options);

namespace {

constinit NextFunction<decltype(EpollWait)> g_epoll_wait{"epoll_wait"};
constinit NextFunction<decltype(EpollPwait)> g_epoll_pwait{"epoll_pwait"};
constinit NextFunction<decltype(EpollPwait2)> g_epoll_pwait2{"epoll_pwait2"};

struct WaitCall {
  int fd = -1;
  epoll_event* events = nullptr;
  int capacity = 0;
  std::int64_t timeout_ns = 0;
  const sigset_t* mask = nullptr;
  CallSite site;
};

// Bounds the system calls that looking for an agent adds to a loop with traffic.
bool MaySeekAgent(std::uint64_t now_ns) {
  constexpr std::uint64_t kWaitsPerSecond = 8;
  [[gnu::tls_model("initial-exec")]] static constinit thread_local std::uint64_t paid_until_ns = 0;
  if (paid_until_ns > now_ns + kSecondNs) return false;
  paid_until_ns = std::max(paid_until_ns, now_ns) + kSecondNs / kWaitsPerSecond;
  return true;
}

// An idle loop would not notice an agent that starts later, so a long wait is cut into pieces.
// Signals are blocked between them: the host must get its EINTR for each one that it handles.
[[gnu::cold, gnu::noinline]] int WaitWhileSeekingAgent(WaitCall call, std::uint64_t now_ns) {
  constexpr std::uint64_t kPieceNs = 500 * kMillisecondNs;
  const BlockedSignals blocked;
  const std::uint64_t end_ns =
      call.timeout_ns < 0 ? abi::kNever : now_ns + static_cast<std::uint64_t>(call.timeout_ns);
  PollLoop& loop = *t_poller.loop;
  int result = 0;
  while (result == 0 && now_ns < end_ns) {
    if (!t_poller.waiting || loop.descriptor() != call.fd) {
      // Another thread has closed it. The number may mean something else by now.
      errno = EINTR;
      result = -1;
      break;
    }
    loop.link().Maintain(now_ns);
    const std::uint64_t until_ns =
        loop.link().seeks_agent() ? std::min(end_ns, now_ns + kPieceNs) : end_ns;
    result = g_epoll_pwait(call.fd, call.events, call.capacity, TimeoutMsUntil(until_ns, now_ns),
                           call.mask != nullptr ? call.mask : &blocked.host_mask());
    now_ns = NowNs();
  }
  return result;
}

template <typename Wait>
[[gnu::always_inline]] inline int TimeWait(const WaitCall& call, Wait wait) {
  Poller& poller = t_poller;
  const bool usual = poller.loop != nullptr && poller.loop->descriptor() == call.fd &&
                     call.fd >= 0 && !poller.waiting;
  if (!usual) [[unlikely]] {
    if (!ChooseLoop(call.fd, call.timeout_ns, call.site)) return wait();
  }

  PollLoop& loop = *poller.loop;
  poller.site = call.site;
  poller.strayed_waits = 0;
  ++poller.turns;
  const std::uint64_t began_ns = poller.clock.NowNs();
  const bool alone = loop.IsLoopOfOneThread();
  poller.alone = alone;
  poller.waiting = true;
  loop.BeginWait(began_ns, call.timeout_ns, alone);
  const bool seek =
      loop.link().seeks_agent() && IsLongWait(call.timeout_ns) && MaySeekAgent(began_ns);
  const int events = seek ? WaitWhileSeekingAgent(call, began_ns) : wait();
  // A signal handler has forked, or has made a wait of its own.
  if (!poller.waiting) [[unlikely]] {
    return events;
  }
  std::uint64_t ended_ns = began_ns;
  if (call.timeout_ns != 0) [[likely]] {
    ended_ns = poller.clock.NowNs();
  }
  if (loop.link().Maintain(ended_ns)) ReportIfUnsampled();
  loop.EndWait({call.timeout_ns, began_ns, ended_ns, events}, poller.tid, alone);
  if (!poller.sampled && loop.evidence().is_loop) SampleThisPoller();
  poller.waiting = false;
  if (events < 0 && errno != EINTR) ForgetDescriptor(call.fd);
  return events;
}

// Out of line, so that behind Node's own probe the exported function is one jump.
[[gnu::noinline]] int TimeEpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms,
                                     const sigset_t* mask, const void* caller) {
  return TimeWait(
      {fd, events, capacity, TimeoutNs(timeout_ms), mask, {caller, __builtin_frame_address(0)}},
      [=] { return g_epoll_pwait(fd, events, capacity, timeout_ms, mask); });
}

[[gnu::constructor]] void LoadWaitCalls() {
  g_epoll_wait.Resolve();
  g_epoll_pwait.Resolve();
  g_epoll_pwait2.Resolve();
  LearnHost();
  StartWatching();
}

}  // namespace

#define LOOPWATCH_CALL_SITE \
  CallSite { __builtin_return_address(0), __builtin_frame_address(0) }

int EpollWait(int fd, epoll_event* events, int capacity, int timeout_ms) {
  return TimeWait({fd, events, capacity, TimeoutNs(timeout_ms), nullptr, LOOPWATCH_CALL_SITE},
                  [=] { return g_epoll_wait(fd, events, capacity, timeout_ms); });
}

int EpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms, const sigset_t* mask) {
  const auto next = g_epoll_pwait.if_resolved();
  if (next != nullptr && HasSteppedAside()) return next(fd, events, capacity, timeout_ms, mask);
  return TimeEpollPwait(fd, events, capacity, timeout_ms, mask, __builtin_return_address(0));
}

int EpollPwait2(int fd, epoll_event* events, int capacity, const timespec* timeout,
                const sigset_t* mask) {
  const auto wait = [=] { return g_epoll_pwait2(fd, events, capacity, timeout, mask); };
  if (!IsValidTimeout(timeout)) return wait();
  return TimeWait({fd, events, capacity, TimeoutNs(timeout), mask, LOOPWATCH_CALL_SITE}, wait);
}

void StepAside() { StopWatching(); }

// A program built with GCC's AddressSanitizer would refuse to start behind a preloaded library.
const char* AsanDefaultOptions() { return "verify_asan_link_order=0"; }

}  // namespace loopwatch::probe
