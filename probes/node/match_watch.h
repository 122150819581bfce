#pragma once

#include <cstdint>

#include "probes/abi/loop_record.h"

namespace loopwatch::nodejs {

// Finds a moment at which a thread that is busy with regular expressions can be interrupted.
//
// An interrupt makes V8 start the running match again, but without one the queues' counters stand
// still. Just after a new job has begun there is little to lose. A `job` is any number that
// changes from one job to the next.
class MatchWatch {
 public:
  // Call when a sample has found the thread in a match. The search begins only if jobs are ending,
  // and if what has been lost so far is a small part of the span.
  void NoteMatch(std::uint64_t span_ns, std::uint64_t job, std::uint64_t now_ns) {
    if (span_ns != span_ns_) {
      *this = {};
      span_ns_ = span_ns;
    } else if (job != job_ && lost_ns_ <= (now_ns - span_ns) / kLossShare) {
      give_up_ns_ = now_ns + kLongestSearchNs;
    }
    job_ = job;
    looked_ns_ = now_ns;
  }

  // abi::kNever unless a search is under way.
  [[nodiscard]] std::uint64_t next_look_ns() const {
    return looked_ns_ < give_up_ns_ ? looked_ns_ + kLookEveryNs : abi::kNever;
  }

  // Returns whether to interrupt now, which ends the search.
  bool Look(std::uint64_t span_ns, std::uint64_t job, std::uint64_t now_ns) {
    const std::uint64_t gap_ns = now_ns - looked_ns_;
    const bool has_just_begun = span_ns == span_ns_ && job != job_ && gap_ns <= 2 * kLookEveryNs;
    // The job began at any time since the last look.
    if (has_just_begun) lost_ns_ += gap_ns / 2;
    if (has_just_begun || span_ns != span_ns_) give_up_ns_ = 0;
    job_ = job;
    looked_ns_ = now_ns;
    return has_just_begun;
  }

 private:
  static constexpr std::uint64_t kLookEveryNs = 200'000;
  static constexpr std::uint64_t kLongestSearchNs = 20'000'000;
  static constexpr std::uint64_t kLossShare = 100;

  std::uint64_t span_ns_ = 0;
  std::uint64_t job_ = 0;
  std::uint64_t looked_ns_ = 0;
  std::uint64_t give_up_ns_ = 0;
  std::uint64_t lost_ns_ = 0;
};

}  // namespace loopwatch::nodejs
