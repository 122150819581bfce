#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <random>

#include "agent/collect/process_reader.h"
#include "agent/collect/record_reader.h"
#include "agent/detect/sample_weights.h"
#include "agent/runtime/casebook.h"
#include "agent/runtime/host_watch.h"
#include "agent/runtime/stack_worker.h"

namespace loopwatch::runtime {

// What the investigations of all loops share.
struct Bureau {
  Casebook& casebook;
  StackWorker& stacks;
  HostWatch& host;
  Drops& drops;
  std::size_t investigations = 0;
  std::minstd_rand jitter{};
};

// The ways in which one loop can be asked about itself.
struct Witness {
  const LoopIdentity& identity;
  collect::RecordReader& record;
  collect::ProcessReader& process;
  int connection = -1;
};

// Gathers the evidence on one span, and keeps the casebook up to date once it is a stall.
class Investigation {
 public:
  Investigation(Bureau& bureau, Witness witness, std::shared_ptr<Case> opened);
  ~Investigation();
  Investigation(const Investigation&) = delete;
  Investigation& operator=(const Investigation&) = delete;

  // Reads the thread, whose state the caller has just read, and asks for a sample.
  void Gather(const Span& span, std::optional<ThreadState> state, Instant now);
  // The next Gather is due by the second, and may share another loop's wake-up from the first on.
  [[nodiscard]] Instant gather_from() const { return gather_from_; }
  [[nodiscard]] Instant gather_due() const { return gather_due_; }

  // For a span that has reached the threshold.
  void Report(const Span& span, Instant now);
  void Conclude(const Span& span, StallState state, Instant now);

  [[nodiscard]] const Stall& stall() const { return case_->stall; }
  [[nodiscard]] bool is_reported() const { return stall().id != 0; }

 private:
  // Returns whether the thread has not run since the last call.
  bool ReadThread(std::uint32_t tid, std::optional<ThreadState> state);
  void ReadThrottling(Instant now);
  void ReadGc(Instant at, Instant now);
  void AskForSample(const Span& span, Instant now);
  void SampleSleepingThread(const Span& span, Instant now);
  void TakeAnswer(const Span& span, Instant now);
  // `copy`, if given, receives the stack too.
  void Resolve(RawSample sample, Duration weight, std::shared_ptr<SharedStack> copy);

  Bureau& bureau_;
  Witness witness_;
  std::shared_ptr<Case> case_;
  std::optional<ThreadReading> thread_;
  std::shared_ptr<SharedStack> sleep_stack_;  // Of the sleep in `thread_`; empty until resolved.
  // Of the last tiny job that has been seen and resolved, and the time that waits for one.
  std::shared_ptr<SharedStack> job_stack_ = std::make_shared<SharedStack>();
  Duration owed_to_job_{};
  Instant gather_from_;
  Instant gather_due_;
  std::optional<Instant> throttling_due_;  // Set from the first Gather on.
  detect::SampleWeights weights_;
  std::size_t samples_asked_ = 0;
  bool has_sample_ = false;
};

}  // namespace loopwatch::runtime
