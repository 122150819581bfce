#include "probes/preload/poller.h"

#include <pthread.h>

#include <atomic>
#include <climits>

#include "probes/core/cpu_sampler.h"
#include "probes/core/fork_hook.h"
#include "probes/core/saved_errno.h"
#include "probes/core/scoped_lock.h"
#include "probes/core/thread_exit.h"
#include "probes/core/thread_id.h"
#include "probes/preload/host.h"

namespace loopwatch::probe {
namespace {

constinit LoopTable<PollLoop> g_poll_loops;

// Taken when a thread joins a loop, so that a pool that starts at once opens it once.
constinit pthread_mutex_t g_joining = PTHREAD_MUTEX_INITIALIZER;

// For a wait that never returned, because its thread was cancelled or a signal handler jumped out.
void AbandonWait(Poller& poller) {
  if (!poller.waiting) return;
  poller.waiting = false;
  poller.loop->RecordWake(NowNs(), poller.alone);
}

void LeaveLoop(Poller& poller) {
  if (poller.loop == nullptr) return;
  AbandonWait(poller);
  StopSamplingThisThread();
  PollLoop& loop = *poller.loop;
  poller = {.choosing = poller.choosing};
  if (loop.holders() == 1) loop.End(loop.descriptor());
  loop.Release();
}

constinit ThreadExitHook g_poller_exit([](void*) { LeaveLoop(t_poller); });

PollLoop* OpenLoop(int fd, std::uint64_t now_ns) {
  PollLoop* const loop = g_poll_loops.Claim();
  if (loop == nullptr || loop->Open(fd, now_ns)) return loop;
  loop->Release();
  return nullptr;
}

bool JoinLoop(Poller& poller, int fd, std::uint64_t now_ns) {
  if (now_ns < poller.retry_ns) return false;
  const ScopedLock lock(g_joining);
  if (g_poller_exit.AddThisThread()) {
    poller.loop = g_poll_loops.FindAndHold(fd);
    if (poller.loop == nullptr) poller.loop = OpenLoop(fd, now_ns);
  }
  poller.tid = ThreadId();
  poller.retry_ns = poller.loop == nullptr ? now_ns + kSecondNs : 0;
  return poller.loop != nullptr;
}

bool IsNestedWait(Poller& poller, int fd, std::int64_t timeout_ns, CallSite site,
                  std::uint64_t now_ns) {
  if (poller.strayed_waits++ == 0) poller.strayed_since_ns = now_ns;
  const LoopEvidence evidence = poller.loop->evidence();
  return !HasMovedOn({.timeout_ns = timeout_ns,
                      .first = evidence,
                      .first_turns = poller.turns,
                      .first_is_served = evidence.is_loop && poller.loop->HasWaiters(),
                      .second_is_known = g_poll_loops.Find(fd) != nullptr,
                      .from_same_place = site.instruction == poller.site.instruction &&
                                         site.frame >= poller.site.frame,
                      .strayed_waits = poller.strayed_waits,
                      .strayed_ns = now_ns - poller.strayed_since_ns});
}

bool MoveLoop(Poller& poller, int fd, std::uint64_t now_ns) {
  const ScopedLock lock(g_joining);
  const bool moved = poller.loop->holders() == 1 && g_poll_loops.Find(fd) == nullptr &&
                     poller.loop->MoveTo(fd, now_ns);
  if (moved) poller.turns = 0;
  return moved;
}

bool Choose(Poller& poller, int fd, std::int64_t timeout_ns, CallSite site) {
  if (poller.loop != nullptr) {
    AbandonWait(poller);
    if (poller.loop->descriptor() == fd) return true;
    if (poller.loop->descriptor() == PollLoop::kNoDescriptor) LeaveLoop(poller);
  }
  if (!g_watching) return false;
  if (HostIsNode()) {
    if (poller.loop != nullptr) return false;
    poller.node_other = !IsMainThread();
    return IsNodeMainLoop(fd) && JoinLoop(poller, fd, NowNs());
  }
  const std::uint64_t now_ns = NowNs();
  if (poller.loop != nullptr) {
    if (IsNestedWait(poller, fd, timeout_ns, site, now_ns)) return false;
    if (MoveLoop(poller, fd, now_ns)) return true;
    LeaveLoop(poller);
  }
  return JoinLoop(poller, fd, now_ns);
}

// The child starts afresh: its first wait makes a loop of its own.
void ForgetLoopsInChild() {
  const SavedErrno saved;
  LearnForkedHost();
  ResetSamplerInChild();
  t_poller = {};
  g_joining = PTHREAD_MUTEX_INITIALIZER;
  for (PollLoop& loop : g_poll_loops.used()) {
    loop.link().ResetInChild();
    loop.Free();
  }
}

}  // namespace

void StartWatching() {
  OnFork(nullptr, nullptr, ForgetLoopsInChild);
  g_watching = true;
}

void StopWatching() {
  g_watching = false;
  ForgetDescriptors(0, INT_MAX);
  GiveSignalBack();
}

bool ChooseLoop(int fd, std::int64_t timeout_ns, CallSite site) {
  Poller& poller = t_poller;
  if (fd < 0 || poller.choosing || poller.node_other || HasSteppedAside()) return false;
  const SavedErrno saved;
  poller.choosing = true;
  const bool chosen = Choose(poller, fd, timeout_ns, site);
  poller.choosing = false;
  return chosen;
}

void SampleThisPoller() {
  const SavedErrno saved;
  t_poller.sampled = true;
  const ScopedLock lock(g_joining);
  if (!g_watching) return;
  SampleThisThread(t_poller.loop->link(), HostSignalChoice(), IfAllBlocked::kLeaveUnsampled);
}

void ForgetDescriptors(unsigned first, unsigned last) {
  for (PollLoop& loop : g_poll_loops.used()) {
    const int fd = loop.descriptor();
    const auto number = static_cast<unsigned>(fd);
    if (fd < 0 || number < first || number > last || !IsHostProcess() || !loop.Hold()) continue;
    const SavedErrno saved;
    loop.End(fd);
    Poller& poller = t_poller;
    if (poller.loop == &loop && !poller.waiting && !poller.choosing) LeaveLoop(poller);
    loop.Release();
  }
}

}  // namespace loopwatch::probe
