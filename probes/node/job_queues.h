#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "probes/abi/loop_record.h"
#include "probes/node/node_thread.h"
#include "probes/node/tick_queue.h"

namespace loopwatch::nodejs {

// The evidence for starvation: the progress of the microtask queue, of the nextTick queue and of
// the loop's own callbacks. It costs nothing until a span is sampled.
class JobQueues {
 public:
  explicit JobQueues(const NodeThread& thread) : thread_(thread), ticks_(thread.env) {}

  // `tick_function` is as TickQueue::Find needs it.
  void Start(napi_value tick_function);
  void Stop();

  // On the loop's thread, at each sample: notes the progress of ticks, and counts callbacks from
  // now on, for as long as the span lasts and counting stays cheap.
  void Refresh(std::uint64_t span_ns, std::uint64_t now_ns);

  // From any thread. Empty where the queues cannot be read.
  [[nodiscard]] std::optional<abi::QueueState> Read() const;
  // From any thread: a number that changes when a callback, tick or microtask begins, and at some
  // other times.
  [[nodiscard]] std::uint64_t JobMark() const;

 private:
  static void OnCheckpoint(v8_api::Isolate* isolate, void* data);
  void StopCounting();
  void CheckMicrotaskCounter();
  void GiveUp();
  [[nodiscard]] std::uint64_t FinishedMicrotasks() const;

  const NodeThread& thread_;
  TickQueue ticks_;
  const std::byte* microtask_queue_ = nullptr;
  std::atomic<bool> readable_{false};
  std::atomic<std::uint64_t> tick_advances_{0};
  std::atomic<std::uint64_t> callbacks_{0};
  std::uint64_t tick_span_ns_ = 0;  // The span in which `tick_position_` was read.
  double tick_position_ = 0;
  std::optional<std::uint64_t> expected_microtasks_;

  std::uint64_t counted_span_ns_ = 0;  // 0 while callbacks are not counted.
  std::uint64_t counting_since_ns_ = 0;
  std::uint64_t counting_cost_ns_ = 0;
};

}  // namespace loopwatch::nodejs
