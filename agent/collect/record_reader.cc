#include "agent/collect/record_reader.h"

#include <algorithm>

#include "probes/abi/record_queries.h"

namespace loopwatch::collect {
namespace {

using namespace std::chrono_literals;

constexpr auto kAny = std::memory_order_relaxed;
constexpr std::uint64_t kRecentSeconds = 60;
constexpr std::uint64_t kNsPerSecond = 1'000'000'000;
// The probe runs on while the agent works through its loops with one reading of the clock.
constexpr Duration kClockTolerance = 24h;

Duration Bounded(std::uint64_t length_ns, Duration limit) {
  return Duration(
      static_cast<Duration::rep>(std::min(length_ns, static_cast<std::uint64_t>(limit.count()))));
}

std::string TextAt(const abi::Sample& sample, std::size_t offset, std::size_t size) {
  constexpr std::size_t kLongestText = 4096;
  if (offset + size > sample.script_text.size()) return "";
  return {sample.script_text.data() + offset, std::min(size, kLongestText)};
}

RawSample CopySample(const abi::Sample& sample) {
  RawSample copy;
  const std::size_t frames =
      std::min<std::size_t>(sample.script_frame_count, abi::kMaxScriptFrames);
  for (std::size_t i = 0; i < frames; ++i) {
    const abi::ScriptFrame frame = sample.script_frames[i];
    copy.script_frames.push_back({TextAt(sample, frame.function_offset, frame.function_size),
                                  TextAt(sample, frame.file_offset, frame.file_size), frame.line,
                                  frame.column});
  }
  const std::size_t stack_size = std::min<std::size_t>(sample.stack_size, abi::kStackBytes);
  if (stack_size > 0) {
    copy.machine = MachineState{sample.pc,
                                sample.registers,
                                sample.known_registers,
                                sample.stack_address,
                                {sample.stack.data(), sample.stack.data() + stack_size}};
  }
  return copy;
}

}  // namespace

RecordReader::RecordReader(abi::LoopRecord& record, Duration clock_offset)
    : record_(record),
      clock_offset_(clock_offset),
      was_watched_(record.control.heartbeat_ns.load(kAny) != 0),
      spans_read_(record.control.long_spans_read.load(kAny)),
      answer_taken_(record.control.sample_request.load(kAny)) {
  // Before any agent has named its threshold, the spans that were overwritten need not be stalls.
  const std::uint64_t written = record.pulse.long_spans_written.load(kAny);
  if (!was_watched_ && written >= abi::kLongSpanSlots)
    spans_read_ = written - abi::kLongSpanSlots + 1;
}

std::uint64_t RecordReader::ToProbe(Instant time) const {
  return static_cast<std::uint64_t>(
      std::max((time + clock_offset_).time_since_epoch(), 0ns).count());
}

std::optional<Instant> RecordReader::FromProbe(std::uint64_t time_ns, Instant latest) const {
  if (time_ns == 0 || time_ns > ToProbe(latest)) return std::nullopt;
  return Instant(Duration(static_cast<Duration::rep>(time_ns)) - clock_offset_);
}

std::optional<Span> RecordReader::OpenSpan(Instant now) const {
  const abi::Pulse& pulse = record_.pulse;
  const bool startup = pulse.startup_end_ns.load(std::memory_order_acquire) == 0;
  const std::uint64_t owed_ns = abi::OwedSinceNs(pulse);
  const auto start = FromProbe(owed_ns, now);
  if (!start) return std::nullopt;
  // A watcher outside the process may be the one that is late, so a stall needs its word.
  const auto seen = FromProbe(record_.activity.seen_ns.load(kAny), now);
  const Instant end = seen && *seen - *start < threshold_ ? std::max(*seen, *start) : now;
  const bool waits = pulse.waiters.load(kAny) != 0;
  const auto woke = FromProbe(record_.activity.woke_late_ns.load(kAny), now);
  return Span{
      .start = *start,
      .end = end,
      .expected = Bounded(abi::ExpectedNs(record_.activity, owed_ns, ToProbe(now)), end - *start),
      .tid = tid(),
      .startup = startup,
      .overdue_poll = waits,
      .overslept = waits || (woke && *woke - *start > end - *woke),
      .lower_bound = pulse.joined_span_ns.load(kAny) == owed_ns};
}

bool RecordReader::HasFinishedSpans() const {
  return record_.pulse.long_spans_written.load(kAny) != spans_read_;
}

std::uint64_t RecordReader::TakeFinishedSpans(Instant now, std::vector<Span>& spans) {
  const std::uint64_t written = record_.pulse.long_spans_written.load(std::memory_order_acquire);
  if (written == spans_read_) return 0;
  // The slot after the newest may be half rewritten.
  const std::uint64_t unread = written - spans_read_;
  const std::uint64_t readable = std::min(unread, abi::kLongSpanSlots - 1);
  std::uint64_t lost = written > spans_read_ ? unread - readable : 0;
  for (std::uint64_t number = written - readable; number != written; ++number) {
    const abi::LongSpan& entry = record_.long_spans[number % abi::kLongSpanSlots];
    const std::uint64_t start_ns = entry.start_ns.load(kAny);
    const auto end = FromProbe(entry.end_ns.load(kAny), now + kClockTolerance);
    const auto start = end ? FromProbe(start_ns, *end) : std::nullopt;
    if (!start) {
      ++lost;
      continue;
    }
    spans.push_back({.start = *start,
                     .end = *end,
                     .expected = Bounded(entry.expected_ns.load(kAny), *end - *start),
                     .tid = entry.tid.load(kAny),
                     .startup = entry.startup.load(kAny) != 0,
                     .overslept = entry.overslept.load(kAny) != 0,
                     .lower_bound = record_.pulse.joined_span_ns.load(kAny) == start_ns});
  }
  spans_read_ = written;
  record_.control.long_spans_read.store(written, kAny);
  return lost;
}

std::optional<Startup> RecordReader::ReadStartup(Instant now) const {
  const auto end = FromProbe(record_.pulse.startup_end_ns.load(std::memory_order_acquire), now);
  if (!end) return std::nullopt;
  const auto begin = FromProbe(record_.header.startup_begin_ns, *end);
  return Startup{*end, begin ? std::optional(*end - *begin) : std::nullopt};
}

abi::LagReading RecordReader::ReadLag(Instant now) const {
  return abi::ReadLag(record_, ToProbe(now));
}

LoopTotals RecordReader::ReadTotals(Instant now) const {
  LoopTotals totals{.lag = ReadLag(now),
                    .overlapped_turns = record_.pulse.overlapped_turns.load(kAny)};
  abi::ReadHistogram(record_.totals, record_.totals.sentinel_delays, totals.sentinel_delays);
  abi::ReadHistogram(record_.totals, record_.totals.pool_waits, totals.pool_waits);
  return totals;
}

LoopTotals RecordReader::TotalsAtStart(const Startup& startup) const {
  return {.lag = {.at_ns = ToProbe(startup.end)}};
}

Duration RecordReader::Peak(Instant now) const {
  return Bounded(abi::RecentPeakNs(record_, ToProbe(now), kRecentSeconds), Duration::max());
}

std::vector<float> RecordReader::PeaksBySecond(Instant now) const {
  const std::uint64_t current = ToProbe(now) / kNsPerSecond;
  std::vector<float> peaks(kRecentSeconds);
  for (std::uint64_t back = 0; back < kRecentSeconds && back <= current; ++back) {
    peaks[kRecentSeconds - 1 - back] =
        static_cast<float>(abi::PeakUs(record_.totals, current - back)) / 1e6F;
  }
  // A span shows in each second that it passes through, with the age that it had reached.
  peaks.back() = static_cast<float>(abi::RecentPeakNs(record_, ToProbe(now), 0)) / 1e9F;
  for (std::size_t i = peaks.size() - 1; i > 0; --i) {
    peaks[i - 1] = std::max(peaks[i - 1], peaks[i] - 1);
  }
  // Time before the loop had started was not quiet, but unwatched.
  const std::uint64_t started = record_.pulse.startup_end_ns.load(kAny) / kNsPerSecond;
  const std::uint64_t watched = std::min(current - std::min(started, current) + 1, kRecentSeconds);
  return {peaks.end() - static_cast<std::ptrdiff_t>(watched), peaks.end()};
}

Duration RecordReader::GcTotal(Instant now) const {
  const abi::Activity& activity = record_.activity;
  const Duration ended =
      Bounded(activity.gc_total_ns.load(std::memory_order_acquire), Duration::max() / 4);
  return ended + (now - FromProbe(activity.gc_since_ns.load(kAny), now).value_or(now));
}

Duration RecordReader::PoolJobAge(Instant now) const {
  return now - FromProbe(record_.activity.pool_job_since_ns.load(kAny), now).value_or(now);
}

abi::QueueState RecordReader::MarkedQueue() const {
  const abi::Activity& activity = record_.activity;
  return {.microtasks = activity.queue_jobs.load(kAny),
          .callbacks = activity.queue_drains.load(kAny),
          .in_microtasks = activity.queue_draining.load(kAny)};
}

std::uint64_t RecordReader::heap_used_bytes() const {
  return record_.activity.heap_used_bytes.load(kAny);
}

std::uint64_t RecordReader::heap_limit_bytes() const {
  return record_.activity.heap_limit_bytes.load(kAny);
}

std::uint32_t RecordReader::tid() const { return record_.pulse.tid.load(kAny); }

bool RecordReader::closed() const {
  return record_.pulse.closed.load(std::memory_order_acquire) != 0;
}

std::uint32_t RecordReader::missing() const { return record_.pulse.missing.load(kAny); }

void RecordReader::Configure(Duration threshold, Duration sentinel_interval) {
  threshold_ = threshold;
  record_.control.long_span_ns.store(static_cast<std::uint64_t>(threshold.count()), kAny);
  record_.control.sentinel_interval_ns.store(static_cast<std::uint64_t>(sentinel_interval.count()),
                                             kAny);
}

void RecordReader::Beat(Instant now) { record_.control.heartbeat_ns.store(ToProbe(now), kAny); }

void RecordReader::RequestSample(Instant span_start) {
  abi::Control& control = record_.control;
  control.sample_span_ns.store(ToProbe(span_start), kAny);
  control.sample_request.store(control.sample_request.load(kAny) + 1, std::memory_order_release);
}

std::optional<ProbeAnswer> RecordReader::TakeAnswer(Instant now) {
  abi::Sample& sample = record_.sample;
  const std::uint64_t sequence = sample.sequence.load(std::memory_order_acquire);
  const std::uint64_t request = sample.request.load(kAny);
  if (sequence % 2 != 0 || request == answer_taken_) return std::nullopt;

  const auto taken = FromProbe(sample.taken_ns, now + kClockTolerance);
  const auto span_start = FromProbe(sample.span_ns, now);
  if (!taken || !span_start) return std::nullopt;
  ProbeAnswer answer{*span_start, *taken, std::nullopt, CopySample(sample),
                     sample.in_native_call != 0};
  if (sample.has_queue_state != 0) answer.queue = sample.queue_state;
  // A release that changes nothing keeps the copy above from moving past this check.
  if (sample.sequence.fetch_add(0, std::memory_order_acq_rel) != sequence) return std::nullopt;
  answer_taken_ = request;
  return answer;
}

}  // namespace loopwatch::collect
