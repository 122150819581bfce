#include "agent/attach/epoll_source.h"

#include <algorithm>
#include <utility>

#include "agent/attach/libuv_layout.h"
#include "agent/attach/libuv_source.h"
#include "agent/base/clock.h"

namespace loopwatch::attach {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMaxWatchedThreads = 64;
constexpr std::size_t kMaxOtherLoopsThreads = 4096;
constexpr unsigned kLooksPerCheck = 16;
constexpr Duration kKeepTripwires = 250ms;
// Looking through all threads may take one part in this many of a stall.
constexpr int kRecruitingShare = 100;

}  // namespace

EpollSource::EpollSource(Target& target, const Program& program, const FoundLoop& loop)
    : target_(target),
      program_(program),
      descriptor_(loop.descriptor),
      tid_(loop.tid),
      libuv_loop_(loop.libuv_loop),
      counts_turns_(loop.method == FoundLoop::Method::kLibuvTurns),
      sites_(program.PollSites(loop.wait_pc)),
      wait_pc_(loop.wait_pc) {
  threads_.push_back({.files = {*target.directory(), loop.tid}, .polls = true});
}

std::optional<Progress> EpollSource::Look(Duration /*threshold*/) {
  EpollSighting sighting{.at = Now(), .state = EpollSighting::State::kOutsidePoll};
  const Watched* waiter = FindWaiter();
  if (std::ranges::none_of(threads_, &Watched::polls)) return std::nullopt;
  if (waiter == nullptr) {
    last_outside_poll_ = sighting.at;
    sighting.unturned = ProveUnturned(sighting);
    // Without proof of anything, the descriptor is checked only now and then.
    const bool is_check_due = sighting.unturned || ++looks_outside_ % kLooksPerCheck == 0;
    if (is_check_due && !target_.IsEpoll(descriptor_)) return std::nullopt;
    if (sighting.unturned && sighting.at >= next_recruiting_) {
      sighting.unturned = Recruit(sighting.at);
      waiter = FindWaiter();
    }
  }
  if (waiter != nullptr) {
    // The thread's state costs as much to read as its place, and stops are rare and long.
    if (held_ || ++looks_inside_ % 2 == 0) held_ = waiter->files.State() == Liveness::kHeld;
    sighting.state = held_ ? EpollSighting::State::kStoppedInPoll : EpollSighting::State::kWaiting;
    NoteWaiting(*waiter, sighting.at);
  } else if (!Watches(tid_)) {
    const auto poller = std::ranges::find_if(threads_, &Watched::polls);
    if (poller != threads_.end()) tid_ = poller->files.tid();
  }
  sighting.done = Now();
  return tracker_.Step(sighting);
}

bool EpollSource::Watches(std::uint32_t tid) const {
  return std::ranges::any_of(threads_, [tid](const Watched& x) { return x.files.tid() == tid; });
}

// Also forgets the threads that have exited or belong to another loop.
EpollSource::Watched* EpollSource::FindWaiter() {
  for (auto thread = threads_.begin(); thread != threads_.end();) {
    thread->syscall = thread->files.Syscall();
    if (WaitsHere(*thread)) return &*thread;
    const bool gone = thread->syscall.empty() || other_loops_threads_.contains(thread->files.tid());
    thread = gone ? threads_.erase(thread) : thread + 1;
  }
  return nullptr;
}

bool EpollSource::WaitsHere(Watched& thread) {
  const auto call = collect::ParseSyscall(thread.syscall);
  const auto descriptor = call ? EpollWaitedOn(*call) : std::nullopt;
  if (!descriptor) return false;
  if (*descriptor != descriptor_) {
    if (!thread.polls) other_loops_threads_.insert(thread.files.tid());
    // A wait from inside a span lies deeper in the stack. One that does not is the real loop.
    if (!thread.polls || libuv_loop_ != 0 || call->sp < thread.wait_sp) return false;
    descriptor_ = *descriptor;
  }
  thread.polls = true;
  thread.wait_sp = call->sp;
  if (!wait_pc_) {
    wait_pc_ = call->pc;
    sites_ = program_.PollSites(wait_pc_);
    for (Watched& each : threads_) each.wire.reset();
  }
  return true;
}

void EpollSource::NoteWaiting(const Watched& waiter, Instant now) {
  tid_ = waiter.files.tid();
  turns_.reset();
  next_recruiting_ = now;
  std::erase_if(threads_, [](const Watched& thread) { return !thread.polls; });
  for (Watched& thread : threads_) {
    thread.position.clear();
    if (now - last_outside_poll_ > kKeepTripwires) thread.wire.reset();
  }
}

bool EpollSource::ProveUnturned(EpollSighting& sighting) {
  const auto loop = libuv_loop_ != 0 ? ReadLibuvLoop(target_, libuv_loop_) : std::nullopt;
  if (loop) sighting.begun_by = LatestSpanStart(target_, *loop, sighting.at);
  if (counts_turns_ && loop && loop->metrics) {
    return std::exchange(turns_, loop->metrics->turns) == loop->metrics->turns;
  }
  bool proven = true;
  for (Watched& thread : threads_) proven = HasNotPolled(thread) && proven;
  return proven;
}

bool EpollSource::HasNotPolled(Watched& thread) {
  const std::string schedule = thread.syscall.starts_with("running") ? "" : thread.files.Schedule();
  const std::string position = schedule.empty() ? "" : schedule + thread.syscall;
  const bool motionless = std::exchange(thread.position, position) == position && !position.empty();
  const bool quiet = thread.wire && thread.wire->StayedQuiet();
  if (!thread.wire) thread.wire = Tripwire::Open(target_, thread.files.tid(), sites_);
  return motionless || quiet;
}

// Threads may take turns at a loop, so any that runs could be polling, and any could have begun to
// wait. Returns whether all of them can be watched from now on.
bool EpollSource::Recruit(Instant now) {
  if (other_loops_threads_.size() > kMaxOtherLoopsThreads) other_loops_threads_.clear();
  bool watchable = true;
  for (const std::uint32_t tid : target_.Threads()) {
    if (Watches(tid)) continue;
    const std::string syscall = ReadSyscall(*target_.directory(), tid);
    const auto call = collect::ParseSyscall(syscall);
    const auto waits_on = call ? EpollWaitedOn(*call) : std::nullopt;
    if (waits_on == descriptor_) {
      other_loops_threads_.erase(tid);
    } else if (waits_on) {
      other_loops_threads_.insert(tid);
      continue;
    } else if (call || syscall.empty() || counts_turns_ || other_loops_threads_.contains(tid)) {
      continue;
    }
    if (threads_.size() >= kMaxWatchedThreads) return false;
    Watched& thread = threads_.emplace_back(
        Watched{.files = {*target_.directory(), tid}, .polls = waits_on.has_value()});
    if (thread.polls) continue;
    HasNotPolled(thread);
    watchable = watchable && thread.wire;
  }
  next_recruiting_ = now + (Now() - now) * kRecruitingShare;
  return watchable;
}

}  // namespace loopwatch::attach
