#include "probes/node/job_queues.h"

#include <string_view>

#include "probes/core/clock.h"
#include "probes/node/watched_loop.h"

namespace loopwatch::nodejs {
namespace {

// Of v8::internal::MicrotaskQueue::finished_microtask_count_.
constexpr std::size_t kFinishedCountOffset = 40;
constexpr int kCheckingMicrotasks = 3;

// Counting may take this long after each sample, and then one part in 200 of the time.
constexpr std::uint64_t kCountingAllowanceNs = 10'000;
constexpr std::uint64_t kCountingShare = 200;
constexpr std::uint64_t kCheckpointCostNs = 100;
constexpr std::uint64_t kTickQueueReadCostNs = 700;

bool KnowsQueueLayouts() {
  if (!v8_api::Has(v8_api::Version, v8_api::CurrentContext, v8_api::MicrotaskQueueOf,
                   v8_api::IsRunningMicrotasks, v8_api::IsTerminating, v8_api::EnqueueMicrotask,
                   v8_api::AddCheckpointCallback, v8_api::RemoveCheckpointCallback)) {
    return false;
  }
  const std::string_view version = v8_api::Version();
  return version.starts_with("11.") || version.starts_with("12.") || version.starts_with("13.") ||
         version.starts_with("14.");
}

}  // namespace

void JobQueues::Start(napi_value tick_function) {
  if (!KnowsQueueLayouts() || !ticks_.Find(tick_function)) {
    GiveUp();
    return;
  }
  microtask_queue_ = v8_api::MicrotaskQueueOf(v8_api::CurrentContext(thread_.isolate));
  readable_ = true;
  for (int i = 0; i < kCheckingMicrotasks; ++i) {
    v8_api::EnqueueMicrotask(
        thread_.isolate,
        [](void* token) {
          if (WatchedLoop* loop = WatchedLoop::OfToken(token)) {
            loop->queues().CheckMicrotaskCounter();
          }
        },
        thread_.token());
  }
}

void JobQueues::Stop() {
  StopCounting();
  ticks_.Release();
}

// Runs in consecutive microtasks, so the true counter is one higher each time.
void JobQueues::CheckMicrotaskCounter() {
  const std::uint64_t finished = FinishedMicrotasks();
  if (finished != expected_microtasks_.value_or(finished)) GiveUp();
  expected_microtasks_ = finished + 1;
}

void JobQueues::GiveUp() {
  readable_ = false;
  thread_.recorder.ReportMissing(abi::kMissingQueueCounters);
}

std::uint64_t JobQueues::FinishedMicrotasks() const {
  return __atomic_load_n(
      reinterpret_cast<const std::uint64_t*>(microtask_queue_ + kFinishedCountOffset),
      __ATOMIC_RELAXED);
}

void JobQueues::Refresh(std::uint64_t span_ns, std::uint64_t now_ns) {
  if (!readable_) return;
  const double position = ticks_.ReadPosition();
  if (span_ns == tick_span_ns_ && position != tick_position_) ++tick_advances_;
  tick_span_ns_ = span_ns;
  tick_position_ = position;

  if (counted_span_ns_ == 0) v8_api::AddCheckpointCallback(thread_.isolate, OnCheckpoint, this);
  counted_span_ns_ = span_ns;
  counting_since_ns_ = now_ns;
  counting_cost_ns_ = 0;
}

// The microtask queue has run empty. If no tick waits either, the loop gets on with its own work.
void JobQueues::OnCheckpoint(v8_api::Isolate* isolate, void* data) {
  auto& queues = *static_cast<JobQueues*>(data);
  const std::uint64_t span_ns =
      queues.thread_.recorder.record()->pulse.busy_since_ns.load(std::memory_order_relaxed);
  const std::uint64_t allowed_ns =
      kCountingAllowanceNs + (probe::NowNs() - queues.counting_since_ns_) / kCountingShare;
  if (span_ns != queues.counted_span_ns_ || queues.counting_cost_ns_ > allowed_ns ||
      v8_api::IsTerminating(isolate)) {
    queues.StopCounting();
    return;
  }
  const bool has_ticks = queues.ticks_.HasWork();
  queues.counting_cost_ns_ += kCheckpointCostNs + (has_ticks ? kTickQueueReadCostNs : 0);
  if (!has_ticks || queues.ticks_.IsEmpty()) ++queues.callbacks_;
}

void JobQueues::StopCounting() {
  if (counted_span_ns_ != 0) v8_api::RemoveCheckpointCallback(thread_.isolate, OnCheckpoint, this);
  counted_span_ns_ = 0;
}

std::optional<abi::QueueState> JobQueues::Read() const {
  if (!readable_) return std::nullopt;
  return abi::QueueState{.microtasks = FinishedMicrotasks(),
                         .ticks = tick_advances_,
                         .callbacks = callbacks_,
                         .in_microtasks = v8_api::IsRunningMicrotasks(thread_.isolate) ? 1U : 0U,
                         .in_ticks = ticks_.HasWork() ? 1U : 0U};
}

std::uint64_t JobQueues::JobMark() const {
  return readable_ ? FinishedMicrotasks() + ticks_.AsyncIdMark() : 0;
}

}  // namespace loopwatch::nodejs
