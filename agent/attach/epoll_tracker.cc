#include "agent/attach/epoll_tracker.h"

#include <algorithm>

namespace loopwatch::attach {

Progress EpollTracker::Step(EpollSighting now) {
  using State = EpollSighting::State;
  const bool is_stopped = now.state == State::kStoppedInPoll;
  const bool unchanged = busy_since_ && now.state == before_->state && (is_stopped || now.unturned);
  // A proof holds from the end of one look to the start of another: the loop may turn during both.
  if (!unchanged) now.at = now.done;
  Progress progress{.at = now.at, .in_poll = is_stopped};
  if (unchanged) {
    if (from_first_look_ && !is_span_) {
      busy_since_ = std::min(*busy_since_, now.begun_by.value_or(*busy_since_));
    } else if (!is_span_) {
      // Half of what is unproven, so that a turn well under the threshold is never a stall.
      progress.busy = (before_->at - *busy_since_) / 2;
      progress.ended = *busy_since_;
      *busy_since_ += progress.busy;
    }
    progress.continued = is_span_;
    progress.since = busy_since_;
    progress.joined = from_first_look_;
    is_span_ = true;
  } else {
    const Instant last_look = before_ ? before_->at : now.at;
    const Duration half = std::min((now.at - last_look) / 2, kLongestGuess);
    progress.ended = last_look + half;
    if (busy_since_ && !is_span_) progress.busy = progress.ended - *busy_since_;
    busy_since_ = now.state == State::kWaiting ? std::nullopt : std::optional(now.at - half);
    is_span_ = false;
    from_first_look_ = !before_;
  }
  before_ = now;
  return progress;
}

}  // namespace loopwatch::attach
