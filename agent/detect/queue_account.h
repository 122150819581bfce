#pragma once

#include <optional>

#include "agent/model/observations.h"
#include "agent/model/stall.h"

namespace loopwatch::detect {

// Tells a queue that never drains from one long job, and both from many short callbacks, by what
// advanced between samples of a runtime's job counters.
class QueueAccount {
 public:
  explicit QueueAccount(Duration threshold) : threshold_(threshold) {}

  void Asked(Instant at);
  void Add(const QueueReading& reading);
  [[nodiscard]] QueueEvidence Summarize(Instant now) const;

  // Whether the last reading fell in a chain of microtasks that are too short to be sampled
  // often, or was the first and may have.
  [[nodiscard]] bool is_among_tiny_jobs() const { return is_among_tiny_jobs_; }

 private:
  Duration threshold_;
  QueueEvidence evidence_;
  std::optional<Instant> first_asked_;
  std::optional<Instant> unanswered_since_;
  std::optional<QueueReading> last_;
  Instant last_progress_;
  bool is_among_tiny_jobs_ = false;
  Duration silent_{};  // Since the last progress, the time that the runtime could not be sampled.
};

}  // namespace loopwatch::detect
