#include "probes/node/sampler.h"

#include <pthread.h>

#include <algorithm>

#include "probes/abi/record_queries.h"
#include "probes/core/clock.h"
#include "probes/node/cpu_time.h"
#include "probes/node/script_stack.h"
#include "probes/node/watched_loop.h"
#include "probes/v8/sample_frames.h"

namespace loopwatch::nodejs {
namespace {

// Running JavaScript answers an interrupt within about 80 us.
constexpr std::uint64_t kInterruptPatienceNs = 250'000;
constexpr std::uint64_t kLatestTrustedInterruptNs = probe::kMillisecondNs;
constexpr std::uint64_t kLongestRetryNs = 20 * probe::kMillisecondNs;
// In `for (;;) await null` only one interrupt in 6 to 50 finds a frame.
constexpr unsigned kMostTries = 32;
// Reading frames may take one part in this many of a span's time.
constexpr std::uint64_t kFrameCostShare = 100;
// And this much more, until a stack shows the program's own code.
constexpr std::uint64_t kSearchAllowanceNs = probe::kMillisecondNs;
// The first such stack is charged no more than this: V8 may index a script's lines for it, once.
constexpr std::uint64_t kDearestFirstStackNs = 500'000;
constexpr unsigned kMostPassedOver = 16;
constexpr int kDeepestSearch = 4096;
// A thread that has used less CPU than this since it was interrupted has gone back to sleep.
constexpr std::uint64_t kLeastProgressNs = 200'000;

}  // namespace

void Sampler::Start() {
  can_decode_ = CanReadNativeCallStacks();
  pthread_getcpuclockid(pthread_self(), &cpu_clock_);
  can_interrupt_ = v8_api::Has(v8_api::RequestInterrupt) && CanReadScriptStacks();
  if (!can_interrupt_) thread_.recorder.ReportMissing(abi::kMissingScriptStacks);
  if (!can_decode_) thread_.recorder.ReportMissing(abi::kMissingNativeCallStacks);
}

// Unlike probe::OpenSampleRequest, this includes a request whose answer can still be bettered.
probe::SampleRequest Sampler::UnsettledRequest() const {
  const abi::LoopRecord& record = *thread_.recorder.record();
  const std::uint64_t number = record.control.sample_request.load(std::memory_order_acquire);
  const std::uint64_t span_ns = record.control.sample_span_ns.load(std::memory_order_relaxed);
  if (number == settled_request_ || span_ns != abi::OwedSinceNs(record.pulse)) return {};
  return {number, span_ns};
}

Sampler::Moment Sampler::Now() const {
  const abi::Activity& activity = thread_.recorder.record()->activity;
  const std::uint64_t gc_total_ns = activity.gc_total_ns.load(std::memory_order_acquire);
  const std::uint64_t gc_since_ns = activity.gc_since_ns.load(std::memory_order_relaxed);
  const std::uint64_t now_ns = probe::NowNs();
  return {.wall_ns = now_ns,
          .cpu_ns = CpuTimeNs(cpu_clock_),
          .gc_ns = gc_total_ns + (gc_since_ns == 0 ? 0 : now_ns - gc_since_ns)};
}

std::uint64_t Sampler::Serve(std::uint64_t now_ns) {
  if (now_ns >= matches_.next_look_ns()) {
    const std::uint64_t span_ns = abi::OwedSinceNs(thread_.recorder.record()->pulse);
    if (matches_.Look(span_ns, queues_.JobMark(), now_ns) && !interrupt_pending_) Interrupt();
  }
  const std::uint64_t retry_ns = ServeRequest(now_ns);
  return std::min(retry_ns, matches_.next_look_ns());
}

std::uint64_t Sampler::ServeRequest(std::uint64_t now_ns) {
  const probe::SampleRequest request = UnsettledRequest();
  if (!request || !can_interrupt_) return abi::kNever;
  if (request.number != tried_request_) tries_ = 0;
  tried_request_ = request.number;

  const bool pending = interrupt_pending_;
  const std::uint64_t waited_ns = pending ? now_ns - asked_.wall_ns : kInterruptPatienceNs;
  if (waited_ns < kInterruptPatienceNs) return asked_.wall_ns + kInterruptPatienceNs;
  if (++tries_ > kMostTries) return abi::kNever;

  const Whereabouts place = can_decode_ ? Locate(thread_.isolate) : Whereabouts::kScript;
  if (pending || place != Whereabouts::kScript) AnswerFromOutside(request, place, now_ns);
  if (!pending && IsWorthInterrupting(request, place)) {
    Interrupt();
  } else if (!pending && place == Whereabouts::kDirectCall) {
    matches_.NoteMatch(request.span_ns, queues_.JobMark(), probe::NowNs());
  }
  if (settled_request_ == request.number) return abi::kNever;
  return probe::NowNs() + std::min(waited_ns, kLongestRetryNs);
}

void Sampler::AnswerFromOutside(probe::SampleRequest request, Whereabouts place,
                                std::uint64_t now_ns) {
  abi::LoopRecord& record = *thread_.recorder.record();
  if (place != Whereabouts::kScript && record.activity.gc_since_ns == 0) {
    seen_in_native_call_ = true;
  }
  if (writing_.test_and_set(std::memory_order_acquire)) return;
  // The interrupt may have answered since the request was read.
  if (settled_request_ != request.number) {
    probe::SampleWriter writer(record, request, now_ns);
    if (const auto state = queues_.Read()) writer.SetQueueState(*state);
    writer.sample().in_native_call = 1;
    v8::SampleFrames frames(writer);
    if (place == Whereabouts::kScript || !ReadNativeCallStack(thread_.isolate, frames)) {
      frames.Clear();
    } else if (frames.has_own_code() && (interrupt_pending_ || !frames.lacks_deep_caller())) {
      settled_request_ = request.number;
    }
  }
  writing_.clear(std::memory_order_release);
}

// Even when the stack is known, an interrupt keeps the queues' counters current.
bool Sampler::IsWorthInterrupting(probe::SampleRequest request, Whereabouts place) const {
  if (place == Whereabouts::kScript || settled_request_ != request.number) return true;
  // V8 would start a regular expression again from the beginning, or wake Atomics.wait.
  if (place == Whereabouts::kDirectCall) return false;
  return asked_.wall_ns < request.span_ns ||
         CpuTimeNs(cpu_clock_) - asked_.cpu_ns >= kLeastProgressNs;
}

void Sampler::Interrupt() {
  asked_ = Now();
  seen_in_native_call_ = false;
  interrupt_pending_ = true;
  v8_api::RequestInterrupt(
      thread_.isolate,
      [](v8_api::Isolate*, void* token) {
        if (WatchedLoop* loop = WatchedLoop::OfToken(token)) loop->sampler().AnswerInterrupt();
      },
      thread_.token());
}

void Sampler::AnswerInterrupt() {
  const probe::SampleRequest request = UnsettledRequest();
  const Moment now = Now();
  const std::uint64_t span_ns =
      thread_.recorder.record()->pulse.busy_since_ns.load(std::memory_order_relaxed);
  if (span_ns != interrupts_.span_ns) interrupts_ = {.span_ns = span_ns};
  ++interrupts_.count;
  queues_.Refresh(span_ns, now.wall_ns);
  const bool saw_own_code = interrupts_.saw_own_code;
  if (request && !writing_.test_and_set(std::memory_order_acquire)) {
    if (settled_request_ != request.number) AnswerFromInside(request, now);
    writing_.clear(std::memory_order_release);
  }
  const std::uint64_t cost_ns = CpuTimeNs(cpu_clock_) - now.cpu_ns;
  const bool is_first = interrupts_.saw_own_code != saw_own_code;
  interrupts_.cost_ns += is_first ? std::min(cost_ns, kDearestFirstStackNs) : cost_ns;
  interrupt_pending_ = false;
}

void Sampler::AnswerFromInside(probe::SampleRequest request, const Moment& now) {
  probe::SampleWriter writer(*thread_.recorder.record(), request, now.wall_ns);
  if (const auto state = queues_.Read()) writer.SetQueueState(*state);
  const std::uint64_t allowed_ns = (now.wall_ns - interrupts_.span_ns) / kFrameCostShare +
                                   (interrupts_.saw_own_code ? 0 : kSearchAllowanceNs);
  const bool affordable = interrupts_.cost_ns <= allowed_ns;
  v8::SampleFrames frames(writer);
  if (affordable && IsStillWhereAsked(now) && !PassesOver()) {
    ReadScriptStack(thread_, abi::kMaxScriptFrames, frames);
  }
  if (frames.lacks_deep_caller()) {
    frames.Clear();
    ReadScriptStack(thread_, kDeepestSearch, frames);
  }
  if (frames.has_own_code()) interrupts_.saw_own_code = true;
  if (!affordable || frames.has_own_code()) settled_request_ = request.number;
}

// An async function is entered anew after each `await`, and V8 then gives its first line. Another
// try usually finds the loop that awaits.
bool Sampler::PassesOver() {
  const bool passes = can_decode_ && interrupts_.saw_own_code &&
                      interrupts_.passed_over < kMostPassedOver &&
                      v8_api::IsRunningMicrotasks(thread_.isolate) && IsEnteringJob(thread_);
  interrupts_.passed_over = passes ? interrupts_.passed_over + 1 : 0;
  return passes;
}

// An interrupt that a long call held up runs after the call's caller may have returned, and would
// blame whatever comes next. A collection or a wait for a CPU leaves the stack as it was. And when
// each of many calls is a small part of the span, the code that repeats them is on the stack.
bool Sampler::IsStillWhereAsked(const Moment& now) const {
  // Without the decoder, sleeping in a call cannot be told from waiting for a CPU.
  const std::uint64_t held_ns =
      can_decode_ ? now.cpu_ns - asked_.cpu_ns : now.wall_ns - asked_.wall_ns;
  const std::uint64_t small_part_ns =
      interrupts_.count > 2 ? (now.wall_ns - interrupts_.span_ns) / 8 : 0;
  const std::uint64_t trusted_ns = std::max(kLatestTrustedInterruptNs, small_part_ns);
  return !seen_in_native_call_ && held_ns + asked_.gc_ns < trusted_ns + now.gc_ns;
}

}  // namespace loopwatch::nodejs
