#include "probes/library/sentinel_thread.h"

#include <loopwatch/probe.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "probes/core/blocked_signals.h"
#include "probes/core/saved_errno.h"
#include "probes/library/registry.h"

namespace loopwatch::probe {
namespace {

// The private operations. musl's toolchain comes without the kernel's headers.
constexpr int kFutexWait = 128;
constexpr int kFutexWake = 129;

}  // namespace

bool SentinelThread::Start(LibraryLoop& loop, Poster poster) {
  const SavedErrno saved;
  loop_ = &loop;
  poster_ = poster;
  answered_ns_ = NowNs();
  running_ = 1;
  const BlockedSignals blocked;
  const auto run = [](void* self) -> void* {
    static_cast<SentinelThread*>(self)->Run();
    return nullptr;
  };
  const bool started = pthread_create(&thread_, nullptr, run, this) == 0;
  if (started) {
    pthread_setname_np(thread_, "loopwatch-post");
  } else {
    running_ = 0;
  }
  return started;
}

void SentinelThread::Stop() {
  if (running_.exchange(0) == 0) return;
  syscall(SYS_futex, &running_, kFutexWake, 1, nullptr, nullptr, 0);
  pthread_join(thread_, nullptr);
}

// The sentinel is all that such a loop has, so the agent cannot turn it off.
std::uint64_t SentinelThread::IntervalNs() const {
  const std::uint64_t chosen_ns = poster_.interval_ns != 0
                                      ? poster_.interval_ns
                                      : loop_->record().control.sentinel_interval_ns.load();
  return SentinelPauseNs(chosen_ns);
}

void SentinelThread::Run() {
  for (std::uint64_t due_ns = NowNs(); running_ != 0;) {
    const std::uint64_t now_ns = NowNs();
    if (now_ns < due_ns) {
      const timespec rest = ToTimespec(due_ns - now_ns);
      syscall(SYS_futex, &running_, kFutexWait, 1, &rest, nullptr, 0);
      continue;
    }
    loop_->link().Maintain(now_ns);
    if (const std::uint64_t answered_ns = answered_ns_.exchange(0); answered_ns != 0) {
      // This thread's own lateness counts too, as when the process was frozen.
      const bool late = now_ns > due_ns + kMillisecondNs;
      posted_ns_ = std::max(late ? due_ns : now_ns, answered_ns);
      if (loop_->running()) {
        loop_->record().pulse.joined_span_ns.store(posted_ns_, std::memory_order_relaxed);
        loop_->recorder().EndWait(posted_ns_);
      }
      poster_.post(poster_.context);
    }
    due_ns = now_ns + IntervalNs();
  }
}

void SentinelThread::Ran() {
  const std::uint64_t now_ns = NowNs();
  const bool was_running = loop_->running();
  if (WorkFor(*loop_) && loop_->BeginWait(now_ns, -1)) {
    loop_->recorder().SetThread(t_worker.tid);
    if (was_running) loop_->recorder().RecordSentinelDelay(now_ns - posted_ns_);
  }
  answered_ns_ = now_ns;
}

void SentinelThread::Dropped() {
  loop_->Pause();
  answered_ns_ = NowNs();
}

}  // namespace loopwatch::probe

int loopwatch_open_sentinel(const loopwatch_options* options, uint64_t interval_ns,
                            void (*post)(void*), void* context, loopwatch_loop** loop) {
  if (loop == nullptr) return -EINVAL;
  *loop = nullptr;
  if (post == nullptr || (options != nullptr && options->concurrent_waits != 0)) return -EINVAL;
  constexpr std::uint32_t kTraits = loopwatch::abi::kHasSentinel | loopwatch::abi::kSentinelOnly;
  if (const int error = OpenLibraryLoop(options, loopwatch::probe::LoopKind{kTraits}, loop);
      error != 0)
    return error;
  loopwatch::probe::LibraryLoop& opened = *loopwatch::probe::FromHandle(*loop);
  if (opened.sentinel_thread().Start(opened, {post, context, interval_ns})) return 0;
  loopwatch_close(*loop);
  *loop = nullptr;
  return -EAGAIN;
}

void loopwatch_sentinel_ran(loopwatch_loop* loop) {
  if (loop != nullptr) loopwatch::probe::FromHandle(loop)->sentinel_thread().Ran();
}

void loopwatch_sentinel_dropped(loopwatch_loop* loop) {
  if (loop != nullptr) loopwatch::probe::FromHandle(loop)->sentinel_thread().Dropped();
}
