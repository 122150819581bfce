#include "probes/core/recorder.h"

#include "probes/abi/record_queries.h"
#include "probes/core/clock.h"

namespace loopwatch::probe {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// Until an agent names its threshold, keep whatever a low one could call a stall.
constexpr std::uint64_t kInitialLongSpanNs = 10 * kMillisecondNs;
constexpr std::uint64_t kInitialSentinelIntervalNs = 100 * kMillisecondNs;

void RaisePeak(abi::Totals& totals, std::uint64_t end_ns, std::uint64_t length_ns) {
  const std::uint64_t second = end_ns / kSecondNs;
  const std::uint64_t length_us = length_ns / 1000;
  if (length_us > abi::PeakUs(totals, second)) {
    totals.peaks[second % abi::kPeakSlots].store(abi::PackPeak(second, length_us), kRelaxed);
  }
}

}  // namespace

void Recorder::Initialize(std::uint64_t startup_begin_ns, std::uint32_t tid) const {
  record_->header = {abi::kRecordMagic, abi::kVersion, sizeof(abi::LoopRecord), startup_begin_ns};
  record_->pulse.tid.store(tid, kRelaxed);
  record_->pulse.busy_since_ns.store(startup_begin_ns, kRelaxed);
  record_->pulse.deadline_ns.store(abi::kNever, kRelaxed);
  record_->control.long_span_ns.store(kInitialLongSpanNs, kRelaxed);
  record_->control.sentinel_interval_ns.store(kInitialSentinelIntervalNs, kRelaxed);
}

void Recorder::EndStartup(std::uint64_t now_ns) const {
  if (record_->pulse.startup_end_ns.load(kRelaxed) != 0) return;
  Turn(now_ns);
  record_->pulse.startup_end_ns.store(now_ns, std::memory_order_release);
}

void Recorder::EndLongerSpan(std::uint64_t end_ns) const {
  const std::uint64_t start_ns = record_->pulse.busy_since_ns.load(kRelaxed);
  // Another poller may have begun its span after this thread read the clock.
  if (end_ns < start_ns) return;
  const std::uint64_t length_ns = end_ns - start_ns;
  const bool startup = record_->pulse.startup_end_ns.load(kRelaxed) == 0;
  if (!startup) {
    abi::Totals& totals = record_->totals;
    std::atomic<double>& squares = totals.span_squares_ns2[abi::BucketOf(length_ns)];
    const auto length = static_cast<double>(length_ns);
    Observe(totals.spans, length_ns);
    squares.store(squares.load(kRelaxed) + length * length, kRelaxed);
    RaisePeak(totals, end_ns, length_ns);
  }
  if (length_ns >= record_->control.long_span_ns.load(kRelaxed)) {
    AppendLongSpan(start_ns, end_ns, startup);
  }
}

void Recorder::AppendLongSpan(std::uint64_t start_ns, std::uint64_t end_ns, bool startup) const {
  const std::uint64_t written = record_->pulse.long_spans_written.load(kRelaxed);
  abi::LongSpan& entry = record_->long_spans[written % abi::kLongSpanSlots];
  entry.start_ns.store(start_ns, kRelaxed);
  entry.end_ns.store(end_ns, kRelaxed);
  entry.expected_ns.store(abi::ExpectedNs(record_->activity, start_ns, end_ns), kRelaxed);
  entry.tid.store(record_->pulse.tid.load(kRelaxed), kRelaxed);
  entry.startup.store(startup ? 1 : 0, kRelaxed);
  const std::uint64_t middle_ns = start_ns + (end_ns - start_ns) / 2;
  entry.overslept.store(record_->activity.woke_late_ns.load(kRelaxed) > middle_ns ? 1 : 0,
                        kRelaxed);
  record_->pulse.long_spans_written.store(written + 1, std::memory_order_release);
}

void Recorder::Observe(abi::Histogram& histogram, std::uint64_t length_ns) const {
  abi::Word& sequence = record_->totals.sequence;
  const std::uint64_t updating = sequence.load(kRelaxed) | 1U;
  abi::Bucket& bucket = histogram[abi::BucketOf(length_ns)];
  sequence.store(updating, kRelaxed);
  // Released, so that a reader who sees either value also sees the odd sequence.
  bucket.count.store(bucket.count.load(kRelaxed) + 1, std::memory_order_release);
  bucket.sum_ns.store(bucket.sum_ns.load(kRelaxed) + length_ns, std::memory_order_release);
  sequence.store(updating + 1, std::memory_order_release);
}

void Recorder::RecordSentinelDelay(std::uint64_t delay_ns) const {
  if (record_->pulse.startup_end_ns.load(kRelaxed) == 0) return;
  Observe(record_->totals.sentinel_delays, delay_ns);
}

void Recorder::BeginPoolJob(std::uint64_t queued_ns) const {
  record_->activity.pool_job_since_ns.store(queued_ns, kRelaxed);
}

void Recorder::EndPoolJob(std::uint64_t wait_ns) const {
  record_->activity.pool_job_since_ns.store(0, kRelaxed);
  Observe(record_->totals.pool_waits, wait_ns);
}

void Recorder::BeginGc(std::uint64_t now_ns) const {
  record_->activity.gc_since_ns.store(now_ns, kRelaxed);
}

void Recorder::EndGc(std::uint64_t now_ns) const {
  abi::Activity& activity = record_->activity;
  const std::uint64_t since_ns = activity.gc_since_ns.load(kRelaxed);
  if (since_ns == 0) return;
  activity.gc_since_ns.store(0, kRelaxed);
  activity.gc_total_ns.store(activity.gc_total_ns.load(kRelaxed) + now_ns - since_ns,
                             std::memory_order_release);
}

void Recorder::BeginExpectedBlock(std::uint64_t now_ns) const {
  record_->activity.expected_since_ns.store(now_ns, kRelaxed);
}

void Recorder::EndExpectedBlock(std::uint64_t now_ns) const {
  abi::Activity& activity = record_->activity;
  const std::uint64_t span_ns = record_->pulse.busy_since_ns.load(kRelaxed);
  activity.expected_total_ns.store(abi::ExpectedNs(activity, span_ns, now_ns), kRelaxed);
  activity.expected_span_ns.store(span_ns, kRelaxed);
  activity.expected_since_ns.store(0, std::memory_order_release);
}

}  // namespace loopwatch::probe
