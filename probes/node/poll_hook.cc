#include "probes/node/poll_hook.h"

#include <sys/epoll.h>
#include <uv.h>

#include <utility>

#include "probes/core/import_hook.h"
#include "probes/core/preload_dismissal.h"
#include "probes/node/loop_table.h"
#include "probes/node/watched_loop.h"

namespace loopwatch::nodejs {
namespace {

int TimedEpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms,
                    const sigset_t* mask);
using Hook = probe::Hooked<&TimedEpollPwait>;

// Out of line, so that the usual turn saves no registers. Polls are tail calls where they can be:
// after a system call, each return is mispredicted.
[[gnu::noinline]] int TimePoll(int fd, epoll_event* events, int capacity, int timeout_ms,
                               const sigset_t* mask, WatchedLoop& loop) {
  if (timeout_ms == 0) {
    loop.Turn();
    return Hook::next()(fd, events, capacity, timeout_ms, mask);
  }
  loop.BeginWait(timeout_ms);
  const int ready = Hook::next()(fd, events, capacity, timeout_ms, mask);
  loop.EndWait();
  return ready;
}

int TimedEpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms,
                    const sigset_t* mask) {
  // Node.js has other loops, such as the one that execSync runs inside a span of ours.
  WatchedLoop* const loop = LoopTable::Find(fd);
  if (loop == nullptr || (timeout_ms == 0 && loop->TryTurn())) [[likely]] {
    return Hook::next()(fd, events, capacity, timeout_ms, mask);
  }
  return TimePoll(fd, events, capacity, timeout_ms, mask, *loop);
}

probe::ImportHook PollHook() { return Hook::For("epoll_pwait"); }

}  // namespace

bool InstallPollHook() {
  // Asking again would fail once another hook has been put on top of this one.
  static constinit bool installed = false;
  installed = installed || probe::HookImport(reinterpret_cast<const void*>(&uv_run), PollHook());
  return installed;
}

void TakeOverFromPreloadProbe() {
  static constinit bool taken_over = false;
  if (std::exchange(taken_over, true)) return;
  if (const void* const preload = probe::DismissPreloadProbe()) {
    probe::BypassPreloadProbe(preload, PollHook());
  }
}

}  // namespace loopwatch::nodejs
