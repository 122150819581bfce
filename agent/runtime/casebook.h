#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "agent/detect/announcer.h"
#include "agent/detect/culprit_table.h"
#include "agent/detect/inquiry.h"
#include "agent/detect/profile_table.h"
#include "agent/detect/stall_history.h"
#include "agent/model/log_entry.h"
#include "agent/runtime/drops.h"
#include "agent/runtime/series.h"

namespace loopwatch::runtime {

// One span under investigation. It has an id once it has become a stall.
struct Case {
  std::shared_ptr<Series> series;
  Duration unhealthy_after{};
  detect::Inquiry inquiry;
  Stall stall;
  std::size_t pending_stacks = 0;

  // The casebook's own.
  Duration charged{};  // To the series.
  Duration blamed{};   // On culprits.
  detect::Announcer::Progress announced;
  bool was_passed_on = false;
  Instant ended_at;
};

// Every stall, from its first report to its place in the counters, the log and the history.
class Casebook {
 public:
  Casebook(Log log, std::function<void(const Stall&)> on_stall, Drops& drops);

  // Takes in the case's stall as it has just been judged. Once that has ended, call this no more.
  void Enter(const std::shared_ptr<Case>& entered, Instant started, Instant now);

  // Closes an ended case if no other stack of it is pending.
  void AddStack(Case& sampled, SharedStack stack, Duration weight, Instant now);

  // Closes the ended cases that have waited for their stacks since before `deadline`.
  void StopWaiting(Instant deadline, Instant now);
  [[nodiscard]] bool IsWaiting() const;
  // For an agent that is about to stop: counts and logs all that is known of each open case.
  void Adjourn(Instant now);

  [[nodiscard]] std::vector<std::shared_ptr<const Stall>> Stalls() const;   // In no order.
  [[nodiscard]] std::shared_ptr<const Stall> Find(std::uint64_t id) const;  // Null unless kept.
  [[nodiscard]] std::vector<Stall> Unhealthy() const;
  [[nodiscard]] std::vector<Culprit> Culprits() const { return culprits_.Ranked(); }
  [[nodiscard]] std::vector<ProfileEntry> ProfileEntries() const;
  void Report(AgentReport& report) const;

 private:
  static constexpr std::size_t kMaxProfileFrames = 150'000;

  void Charge(Case& open);
  void BlameCulprit(Case& open, Instant now);
  void Announce(Case& open, Instant now);
  void Close(Case& ended, Instant now);

  Log log_;
  std::function<void(const Stall&)> on_stall_;
  Drops& drops_;
  std::map<std::uint64_t, std::shared_ptr<Case>> open_;
  std::uint64_t last_id_ = 0;
  std::uint64_t samples_ = 0;
  PerCause<std::uint64_t> stalls_{};
  PerCause<Duration> stalled_{};
  detect::Announcer announcer_;
  detect::CulpritTable culprits_;
  detect::ProfileTable profile_{kMaxProfileFrames};
  detect::StallHistory history_;
};

}  // namespace loopwatch::runtime
