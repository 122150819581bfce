#include "probes/node/poll_hook.h"

#include <sys/epoll.h>
#include <uv.h>

#include "probes/core/import_hook.h"
#include "probes/core/preload_dismissal.h"
#include "probes/node/loop_table.h"
#include "probes/node/watched_loop.h"

namespace loopwatch::nodejs {
namespace {

int TimedEpollPwait(int fd, epoll_event* events, int capacity, int timeout_ms,
                    const sigset_t* mask) {
  const auto poll = probe::Hooked<&TimedEpollPwait>::next();
  // Node.js has other loops, such as the one that execSync runs inside a span of ours.
  WatchedLoop* const loop = LoopTable::Find(fd);
  if (loop == nullptr) return poll(fd, events, capacity, timeout_ms, mask);

  if (timeout_ms == 0) {
    loop->Turn();
    // A tail call: after a system call, each return is mispredicted.
    return poll(fd, events, capacity, timeout_ms, mask);
  }
  loop->BeginWait(timeout_ms);
  const int ready = poll(fd, events, capacity, timeout_ms, mask);
  loop->EndWait();
  return ready;
}

probe::ImportHook PollHook() { return probe::Hooked<&TimedEpollPwait>::For("epoll_pwait"); }

}  // namespace

bool InstallPollHook() {
  // Asking again would fail once another hook has been put on top of this one.
  static constinit bool installed = false;
  installed = installed || probe::HookImport(reinterpret_cast<const void*>(&uv_run), PollHook());
  return installed;
}

void TakeOverFromPreloadProbe() {
  probe::DismissPreloadProbe();
  probe::BypassPreloadProbe(PollHook());
}

}  // namespace loopwatch::nodejs
