#include "agent/runtime/investigation.h"

#include <utility>

#include "agent/base/clock.h"
#include "agent/collect/registration.h"
#include "agent/detect/sampling_pace.h"
#include "agent/detect/span_tracker.h"

namespace loopwatch::runtime {
namespace {

constexpr Duration kThrottlingEvery = std::chrono::milliseconds(40);
// While symbols load, this many samples of one stall wait for them.
constexpr std::size_t kMaxPendingStacks = 48;

}  // namespace

Investigation::Investigation(Bureau& bureau, Witness witness, std::shared_ptr<Case> opened)
    : bureau_(bureau), witness_(witness), case_(std::move(opened)) {
  ++bureau_.investigations;
}

Investigation::~Investigation() { --bureau_.investigations; }

void Investigation::Gather(const Span& span, std::optional<ThreadState> state, Instant now) {
  if (!thread_) witness_.process.LookThrough(span.tid);
  const bool sleeps_on = ReadThread(span.tid, state);
  const bool is_in_poll = span.overdue_poll && !witness_.identity.Has(abi::kSentinelOnly);
  if (thread_) {
    // Only a freeze keeps a thread asleep past its poll's timeout.
    if (is_in_poll && thread_->state == ThreadState::kAsleep)
      thread_->state = ThreadState::kStopped;
    case_->inquiry.thread().Add(now, *thread_,
                                bureau_.host.GapsFor(witness_.process, span.start, now));
  }
  if (!sleeps_on && now >= throttling_due_.value_or(now)) ReadThrottling(now);
  ReadGc(now, now);

  gather_from_ = gather_due_ = span.start + detect::SamplingAge(stall().threshold);
  if (now < gather_due_) return;
  TakeAnswer(span, now);
  if (!is_in_poll) AskForSample(span, now);
  const Duration interval =
      detect::SamplingInterval(span.length(), samples_asked_++, bureau_.investigations,
                               std::uniform_real_distribution()(bureau_.jitter));
  gather_due_ = now + interval;
  gather_from_ = gather_due_ - interval / 4;
}

bool Investigation::ReadThread(std::uint32_t tid, std::optional<ThreadState> state) {
  std::optional<ThreadReading> reading;
  if (state) reading = {.state = *state, .times = witness_.process.ReadSchedulerTimes(tid)};
  if (reading && thread_ && reading->SleepsOnFrom(*thread_)) return true;
  if (state == ThreadState::kAsleep) {
    witness_.process.DescribeSleep(tid, witness_.identity.Has(abi::kRunsScript), *reading);
  }
  thread_ = std::move(reading);
  sleep_stack_.reset();
  return false;
}

void Investigation::ReadThrottling(Instant now) {
  if (const auto total = witness_.process.ReadThrottling(now)) case_->inquiry.AddThrottling(*total);
  throttling_due_ = now + kThrottlingEvery;
}

void Investigation::ReadGc(Instant at, Instant now) {
  const collect::RecordReader& record = witness_.record;
  if (!witness_.identity.Has(abi::kRunsScript) || record.Lacks(abi::kMissingGcTime)) return;
  case_->inquiry.AddGc(at, record.GcTotal(now));
  case_->inquiry.SetHeap(record.heap_used_bytes(), record.heap_limit_bytes());
}

void Investigation::AskForSample(const Span& span, Instant now) {
  const LoopIdentity& identity = witness_.identity;
  weights_.Asked(now);
  if (auto& queue = case_->inquiry.queue()) {
    queue->Asked(now);
    if (identity.Has(abi::kMarksQueue)) queue->Add({now, witness_.record.MarkedQueue()});
  }
  witness_.record.RequestSample(span.start);
  if (identity.Has(abi::kWantsDoorbell)) collect::RingDoorbell(witness_.connection);

  // A native probe samples only a thread that runs.
  if (!identity.Has(abi::kRunsScript) && thread_ && thread_->state == ThreadState::kAsleep) {
    SampleSleepingThread(span, now);
  }
}

void Investigation::SampleSleepingThread(const Span& span, Instant now) {
  if (sleep_stack_ && !sleep_stack_->empty()) {
    return bureau_.casebook.AddStack(*case_, *sleep_stack_, weights_.Weigh(now), now);
  }
  if (case_->pending_stacks >= kMaxPendingStacks) return;
  auto machine = witness_.process.CaptureSleeping(span.tid);
  const std::optional<Span> still_open = witness_.record.OpenSpan(Now());
  if (!machine || !still_open || still_open->start != span.start) return;
  if (!sleep_stack_) sleep_stack_ = std::make_shared<SharedStack>();
  Resolve({.machine = std::move(machine)}, weights_.Weigh(now), sleep_stack_);
}

void Investigation::TakeAnswer(const Span& span, Instant now) {
  using Owner = detect::SampleWeights::Share::Owner;
  std::optional<collect::ProbeAnswer> answer = witness_.record.TakeAnswer(now);
  if (!answer || answer->span_start != span.start) return;
  bool among_tiny_jobs = false;
  if (auto& queue = case_->inquiry.queue(); queue && answer->queue) {
    queue->Add({answer->taken, *answer->queue});
    among_tiny_jobs = queue->is_among_tiny_jobs();
  }
  if (case_->pending_stacks >= kMaxPendingStacks) return;

  const auto [owner, time] =
      weights_.Weigh(answer->sample, {answer->taken, answer->in_native_call, among_tiny_jobs}, now);
  switch (owner) {
    case Owner::kNobody:
      return;
    case Owner::kSample:
      return Resolve(std::move(answer->sample), time, nullptr);
    case Owner::kSampleOfJob:
      return Resolve(std::move(answer->sample), time, job_stack_);
    case Owner::kLastJob:
      owed_to_job_ += time;
      if (job_stack_->empty()) return;
      case_->inquiry.stacks().Add(*job_stack_, std::exchange(owed_to_job_, {}),
                                  detect::Ballot::Basis::kPresumed);
  }
}

void Investigation::Resolve(RawSample sample, Duration weight, std::shared_ptr<SharedStack> copy) {
  auto done = [&casebook = bureau_.casebook, sampled = case_, weight,
               copy = std::move(copy)](SharedStack stack) {
    if (copy) *copy = stack;
    --sampled->pending_stacks;
    casebook.AddStack(*sampled, std::move(stack), weight, Now());
  };
  StackWorker::Job job{witness_.process.directory(), std::move(sample), std::move(done)};
  if (bureau_.stacks.Submit(std::move(job), /*is_first=*/!has_sample_)) {
    ++case_->pending_stacks;
    has_sample_ = true;
  } else {
    bureau_.drops.Count(Drop::kStacks);
  }
}

void Investigation::Report(const Span& span, Instant now) {
  case_->inquiry.Judge(span, bureau_.host.GapsFor(witness_.process, span.start, now), case_->stall);
  bureau_.casebook.Enter(case_, span.start, now);
}

void Investigation::Conclude(const Span& span, StallState state, Instant now) {
  if (throttling_due_) {
    TakeAnswer(span, now);
    ReadThrottling(now);
    ReadGc(span.end, now);
    case_->inquiry.thread().Close(span.end,
                                  {.times = witness_.process.ReadSchedulerTimes(span.tid)},
                                  bureau_.host.GapsFor(witness_.process, span.start, now));
  }
  case_->stall.state = state;
  Report(span, now);
}

}  // namespace loopwatch::runtime
