#include "agent/attach/lookout.h"

#include <algorithm>
#include <random>
#include <utility>

#include "agent/base/clock.h"
#include "agent/base/threads.h"
#include "probes/core/clock.h"

namespace loopwatch::attach {

Lookout::~Lookout() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  sem_post(&changed_);
  if (thread_.joinable()) thread_.join();
  sem_destroy(&changed_);
}

void Lookout::Add(std::shared_ptr<AttachedLoop> loop) {
  {
    const std::lock_guard lock(mutex_);
    added_.push_back(std::move(loop));
  }
  sem_post(&changed_);
  if (!thread_.joinable()) thread_ = StartThread("lw-lookout", [this] { Run(); });
}

void Lookout::Run() {
  struct Watched {
    std::shared_ptr<AttachedLoop> loop;
    Instant useful_from;
    Instant due;
  };
  std::vector<Watched> loops;
  std::minstd_rand chance(static_cast<unsigned>(Now().time_since_epoch().count()));
  for (;;) {
    const double jitter = std::uniform_real_distribution()(chance);
    const Instant now = Now();
    Instant due = now + std::chrono::hours(1);
    for (Watched& watched : loops) {
      if (now >= watched.useful_from) {
        watched.due = watched.loop->Look(jitter).value_or(due);
        // Looking early lets all quiet loops share one wake-up.
        watched.useful_from = now + (watched.due - now) / 2;
      }
      due = std::min(due, watched.due);
    }
    std::erase_if(loops, [](const Watched& watched) { return watched.loop->has_ended(); });

    const timespec until =
        probe::ToTimespec(static_cast<std::uint64_t>(due.time_since_epoch().count()));
    if (sem_clockwait(&changed_, CLOCK_MONOTONIC, &until) != 0) continue;
    const std::lock_guard lock(mutex_);
    if (ending_) return;
    for (auto& loop : std::exchange(added_, {})) loops.push_back({std::move(loop)});
  }
}

}  // namespace loopwatch::attach
