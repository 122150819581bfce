#pragma once

#include <optional>

#include "agent/attach/progress.h"

namespace loopwatch::attach {

struct EpollSighting {
  enum class State { kWaiting, kStoppedInPoll, kOutsidePoll };

  Instant at;
  Instant done;  // Much later than `at` if the agent lost its CPU meanwhile.
  State state = State::kWaiting;
  bool unturned = false;            // There is proof that no poll began since the last look.
  std::optional<Instant> begun_by;  // Where the loop keeps a time: its span is at least this old.
};

// Derives spans from looks at a loop's threads. Being outside the poll at each look shows only that
// the loop is busy: it takes proof that it did not turn in between to make a span.
class EpollTracker {
 public:
  Progress Step(EpollSighting now);

 private:
  std::optional<EpollSighting> before_;
  std::optional<Instant> busy_since_;
  bool is_span_ = false;
  bool from_first_look_ = false;
};

}  // namespace loopwatch::attach
