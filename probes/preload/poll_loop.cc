#include "probes/preload/poll_loop.h"

#include "probes/preload/host.h"

namespace loopwatch::probe {

bool PollLoop::Open(int fd, std::uint64_t now_ns) {
  if (!link().Create(DescribeHostLoop(now_ns))) return false;
  link().recorder().EndStartup(now_ns);
  evidence_ = LoopEvidence{.is_loop = HostIsNode()};
  listed_ = false;
  settled_ = false;
  previous_descriptor_ = kNoDescriptor;
  withheld_wake_ns_ = 0;
  Bind(fd);
  return true;
}

template <typename Step>
LoopEvidence PollLoop::Learn(Step step) {
  LoopEvidence known = evidence();
  while (step(known) != known && !evidence_.compare_exchange_weak(known, step(known))) {
  }
  return step(known);
}

void PollLoop::LearnBeforeWait(std::uint64_t now_ns, std::int64_t timeout_ns) {
  const LoopEvidence learnt =
      Learn([&](LoopEvidence known) { return known.BeforeWait(timeout_ns); });
  // After learning, so that a thread that withholds a wait later sees what was learnt.
  if (withheld_wake_ns_ != 0) {
    if (const std::uint64_t wake_ns = withheld_wake_ns_.exchange(0); wake_ns != 0) {
      link().recorder().EndWait<Pollers::kMany>(wake_ns);
    }
  }
  if (learnt.is_loop || IsLongWait(timeout_ns)) List(now_ns);
  if (learnt.IsComplete()) settled_.store(true, std::memory_order_relaxed);
}

bool PollLoop::LearnAfterWait(EndedWait wait) {
  const auto step = [&](LoopEvidence known) {
    return known.AfterWait(wait.timeout_ns, wait.ended_ns - wait.began_ns, wait.events);
  };
  if (Learn(step).is_loop) {
    List(wait.ended_ns);
    return false;
  }
  link().recorder().CancelDeadline();
  std::uint64_t none = 0;
  if (!withheld_wake_ns_.compare_exchange_strong(none, wait.ended_ns)) return false;
  // Another thread may have settled the loop meanwhile, and then nobody would end this wait.
  return !evidence_.load().is_loop || withheld_wake_ns_.exchange(0) == 0;
}

void PollLoop::List(std::uint64_t now_ns) {
  if (listed() || listed_.exchange(true)) return;
  EndHostStartup();
  link().RegisterFrom(now_ns);
  link().Maintain(now_ns);
}

bool PollLoop::MoveTo(int fd, std::uint64_t now_ns) {
  const int from = descriptor();
  if (from == kNoDescriptor || !Rebind(from, fd)) return false;
  // Going back and forth is a loop; one-off waits on one descriptor after another are not.
  if (!evidence().is_loop && fd != previous_descriptor_) {
    evidence_ = LoopEvidence{};
    if (withheld_wake_ns_ != 0) withheld_wake_ns_ = now_ns;
  }
  previous_descriptor_ = from;
  return true;
}

void PollLoop::End(int fd) {
  if (fd == kNoDescriptor || !Rebind(fd, kNoDescriptor)) return;
  link().recorder().BeginWait<Pollers::kMany>(NowNs(), abi::kNever);
  link().Retire();
}

}  // namespace loopwatch::probe
