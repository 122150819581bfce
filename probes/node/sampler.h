#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>

#include "probes/core/sample_writer.h"
#include "probes/node/job_queues.h"
#include "probes/node/match_watch.h"
#include "probes/node/native_call_stack.h"
#include "probes/node/node_thread.h"

namespace loopwatch::nodejs {

// Answers the agent's sample requests for one loop, by two routes.
//
// An interrupt makes the loop's thread read its own stack at V8's next stack check. There is none
// in a native call, so there the helper thread decodes the stack from outside. A request is tried
// again until an answer shows the program's own code.
class Sampler {
 public:
  Sampler(const NodeThread& thread, JobQueues& queues) : thread_(thread), queues_(queues) {}

  // On the loop's thread, one thread at a time.
  void Start();

  // On the helper thread. Returns when to call again, or abi::kNever to wait for the agent.
  std::uint64_t Serve(std::uint64_t now_ns);

 private:
  // The loop thread's clocks when an interrupt was requested, or when it ran.
  struct Moment {
    std::uint64_t wall_ns = 0;
    std::uint64_t cpu_ns = 0;
    std::uint64_t gc_ns = 0;
  };

  [[nodiscard]] probe::SampleRequest UnsettledRequest() const;
  [[nodiscard]] Moment Now() const;
  std::uint64_t ServeRequest(std::uint64_t now_ns);
  void AnswerFromOutside(probe::SampleRequest request, Whereabouts place, std::uint64_t now_ns);
  [[nodiscard]] bool IsWorthInterrupting(probe::SampleRequest request, Whereabouts place) const;
  void Interrupt();
  void AnswerInterrupt();
  void AnswerFromInside(probe::SampleRequest request, const Moment& now);
  bool PassesOver();
  [[nodiscard]] bool IsStillWhereAsked(const Moment& now) const;

  const NodeThread& thread_;
  JobQueues& queues_;
  bool can_decode_ = false;
  bool can_interrupt_ = false;
  clockid_t cpu_clock_{};

  // The helper thread's own.
  std::uint64_t tried_request_ = 0;
  unsigned tries_ = 0;
  MatchWatch matches_;

  std::atomic<std::uint64_t> settled_request_{0};
  std::atomic<bool> interrupt_pending_{false};
  std::atomic<bool> seen_in_native_call_{false};  // Since the pending interrupt was requested.
  Moment asked_;                                  // Constant while an interrupt is pending.
  std::atomic_flag writing_;  // Its holder writes the sample. Neither thread waits for it.

  // The loop thread's own: its interrupts so far in one span.
  struct {
    std::uint64_t span_ns = 0;
    std::uint64_t cost_ns = 0;
    unsigned count = 0;
    unsigned passed_over = 0;  // In a row.
    bool saw_own_code = false;
  } interrupts_;
};

}  // namespace loopwatch::nodejs
