#pragma once

#include <atomic>
#include <bit>
#include <cstdint>

#include "probes/abi/loop_record.h"

namespace loopwatch::probe {

// Whether several threads may wait on the loop at once, which costs two atomic additions a turn.
// A thread that has the loop to itself when its wait begins may say kOneSoFar at both ends of that
// wait, and others may then come with kMany.
enum class Pollers { kOne, kOneSoFar, kMany };

// Writes one loop record. Wait-free, with no system call, and with no state outside the record.
class Recorder {
 public:
  Recorder() = default;
  explicit Recorder(abi::LoopRecord* record) : record_(record) {}

  // Fills a zeroed record: a loop that has been busy starting up since `startup_begin_ns`.
  void Initialize(std::uint64_t startup_begin_ns, std::uint32_t tid) const;

  // Ends start-up, and with it the span in progress. Later calls do nothing.
  void EndStartup(std::uint64_t now_ns) const;

  // The thread is about to wait, which ends the span in progress.
  template <Pollers kPollers = Pollers::kOne>
  void BeginWait(std::uint64_t now_ns, std::uint64_t deadline_ns) const {
    abi::Pulse& pulse = record_->pulse;
    pulse.deadline_ns.store(deadline_ns, std::memory_order_relaxed);
    if constexpr (kPollers == Pollers::kOne) {
      pulse.waiters.store(1, std::memory_order_release);
    } else if (JoinWaiters<kPollers>() != 0) [[unlikely]] {
      pulse.overlapped_turns.fetch_add(1, std::memory_order_relaxed);
      return;
    }
    // Only the first waiter gets here, so the totals have one writer at a time.
    if (!EndSpanIfShort(now_ns)) EndLongerSpan(now_ns);
  }

  // Like BeginWait directly after Turn, for a loop that polls once more before it sleeps: the two
  // polls are one turn.
  void ResumeWait(std::uint64_t deadline_ns) const {
    record_->pulse.deadline_ns.store(deadline_ns, std::memory_order_relaxed);
    record_->pulse.waiters.store(1, std::memory_order_release);
  }

  // The wait has returned. Time past its deadline belongs to the span that now begins.
  template <Pollers kPollers = Pollers::kOne>
  void EndWait(std::uint64_t now_ns) const {
    abi::Pulse& pulse = record_->pulse;
    const std::uint64_t deadline_ns = pulse.deadline_ns.load(std::memory_order_relaxed);
    std::uint64_t since_ns = now_ns;
    if (deadline_ns < now_ns) [[unlikely]] {
      since_ns = deadline_ns;
      record_->activity.woke_late_ns.store(now_ns, std::memory_order_relaxed);
    }
    if constexpr (kPollers == Pollers::kOne) {
      pulse.busy_since_ns.store(since_ns, std::memory_order_relaxed);
      pulse.waiters.store(0, std::memory_order_release);
    } else {
      if (since_ns > pulse.busy_since_ns.load(std::memory_order_relaxed)) [[likely]] {
        pulse.busy_since_ns.store(since_ns, std::memory_order_relaxed);
      }
      pulse.deadline_ns.store(abi::kNever, std::memory_order_relaxed);
      if constexpr (kPollers == Pollers::kOneSoFar) {
        WaitersByte(kSoleWaiterByte).store(0, std::memory_order_release);
      } else {
        pulse.waiters.fetch_sub(1, std::memory_order_acq_rel);
      }
    }
  }

  // A poll that cannot sleep: one clock read ends a span and begins the next.
  template <Pollers kPollers = Pollers::kOne>
  void Turn(std::uint64_t now_ns) const {
    BeginWait<kPollers>(now_ns, abi::kNever);
    EndWait<kPollers>(now_ns);
  }

  // Turn, for one poller, if the span that ends is of the first bucket. Otherwise does nothing.
  [[nodiscard]] bool TurnIfShort(std::uint64_t now_ns) const {
    if (!EndSpanIfShort(now_ns)) return false;
    record_->pulse.busy_since_ns.store(now_ns, std::memory_order_release);
    return true;
  }

  // Between BeginWait and EndWait: the loop is owed nothing, however long that lasts.
  void CancelDeadline() const {
    record_->pulse.deadline_ns.store(abi::kNever, std::memory_order_relaxed);
  }

  // Names the thread that works from now on; call it before EndWait.
  void SetThread(std::uint32_t tid) const {
    record_->pulse.tid.store(tid, std::memory_order_relaxed);
  }

  void RecordSentinelDelay(std::uint64_t delay_ns) const;
  void BeginPoolJob(std::uint64_t queued_ns) const;
  void EndPoolJob(std::uint64_t wait_ns) const;
  void BeginGc(std::uint64_t now_ns) const;
  void EndGc(std::uint64_t now_ns) const;
  // The caller collapses nested blocks into their outermost one.
  void BeginExpectedBlock(std::uint64_t now_ns) const;
  void EndExpectedBlock(std::uint64_t now_ns) const;

  void BeginDrain() const { record_->activity.queue_draining.store(1, std::memory_order_relaxed); }
  void CountJob() const { Add(record_->activity.queue_jobs, 1); }
  void EndDrain() const {
    Add(record_->activity.queue_drains, 1);
    record_->activity.queue_draining.store(0, std::memory_order_relaxed);
  }

  void ReportMissing(abi::Missing what) const {
    record_->pulse.missing.fetch_or(what, std::memory_order_relaxed);
  }

  [[nodiscard]] abi::LoopRecord* record() const { return record_; }

 private:
  // Plain load and store: a locked addition would cost as much as the clock read.
  static void Add(abi::Word& word, std::uint64_t amount) {
    word.store(word.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }

  // Returns 0 if the caller is the first.
  template <Pollers kPollers>
  [[nodiscard]] std::uint32_t JoinWaiters() const {
    if constexpr (kPollers == Pollers::kMany) {
      return record_->pulse.waiters.fetch_add(1, std::memory_order_acq_rel);
    }
    WaitersByte(kSoleWaiterByte).store(1, std::memory_order_release);
    // Without a fence, a thread that joins the loop in this same instant may end the span as well.
    return WaitersByte(0).load(std::memory_order_acquire);
  }

  // Additions never reach the top byte, so a plain store there loses none of them.
  static constexpr std::size_t kSoleWaiterByte = sizeof(abi::HalfWord) - 1;
  [[nodiscard]] std::atomic_ref<std::uint8_t> WaitersByte(std::size_t index) const {
    static_assert(std::endian::native == std::endian::little);
    return std::atomic_ref(reinterpret_cast<std::uint8_t*>(&record_->pulse.waiters)[index]);
  }

  [[nodiscard]] bool EndSpanIfShort(std::uint64_t now_ns) const {
    abi::LoopRecord& record = *record_;
    const std::uint64_t length_ns =
        now_ns - record.pulse.busy_since_ns.load(std::memory_order_relaxed);
    if (length_ns > abi::kBucketEdgesNs[0] ||
        record.pulse.startup_end_ns.load(std::memory_order_relaxed) == 0) [[unlikely]] {
      return false;
    }
    Add(record.totals.spans[0].count, 1);
    Add(record.totals.spans[0].sum_ns, length_ns);
    return true;
  }

  void EndLongerSpan(std::uint64_t end_ns) const;
  void AppendLongSpan(std::uint64_t start_ns, std::uint64_t end_ns, bool startup) const;
  void Observe(abi::Histogram& histogram, std::uint64_t length_ns) const;

  abi::LoopRecord* record_ = nullptr;
};

}  // namespace loopwatch::probe
