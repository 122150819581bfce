#pragma once

#include <cstdint>
#include <string_view>

#include "probes/core/agent_link.h"
#include "probes/core/turn_clock.h"
#include "probes/node/gc_timer.h"
#include "probes/node/job_queues.h"
#include "probes/node/loop_metrics.h"
#include "probes/node/loop_table.h"
#include "probes/node/node_thread.h"
#include "probes/node/pool_gauge.h"
#include "probes/node/sampler.h"
#include "probes/node/sentinel.h"
#include "probes/node/startup_watch.h"

namespace loopwatch::nodejs {

struct WatchOptions {
  std::string_view script_name;  // The first thread's names the process.
  std::uint64_t uptime_ns = 0;
  napi_value tick_function = nullptr;
  Entry entry;
};

// One thread's event loop, from the probe's loading until Node.js tears the thread down.
// Everything here runs on that thread.
class WatchedLoop {
 public:
  // Starts watching the calling thread's loop, unless it is watched already.
  // Returns what prevents that, or empty text.
  static std::string_view Watch(napi_env env, const WatchOptions& options);

  // Each is null when the loop is not watched, or no longer.
  static WatchedLoop* OfEnvironment(napi_env env);
  static WatchedLoop* OfIsolate(v8_api::Isolate* isolate);
  static WatchedLoop* OfToken(void* token) {
    return LoopTable::Find(static_cast<int>(reinterpret_cast<std::intptr_t>(token)));
  }

  // A poll that cannot sleep.
  void Turn();
  // Does the same in the usual case, and calls nothing. Returns false if it has done nothing.
  bool TryTurn() {
    const std::uint64_t iteration = polled_iteration_ + 1;
    const std::uint64_t now_ns = clock_.NowNsWithoutCall();
    if (now_ns == 0 || *likely_iteration_ != iteration || !thread_.recorder.TurnIfShort(now_ns))
        [[unlikely]] {
      return false;
    }
    polled_iteration_ = iteration;
    return true;
  }
  void BeginWait(int timeout_ms);
  void EndWait() { thread_.recorder.EndWait(clock_.NowNs()); }

  // A wait for work outside libuv, during which the loop is owed nothing.
  void BeginParking();
  void EndParking();

  // These nest.
  void BeginExpectedBlock();
  void EndExpectedBlock();

  [[nodiscard]] const abi::LoopRecord& record() const { return *thread_.recorder.record(); }
  StartupWatch& startup() { return startup_; }
  JobQueues& queues() { return queues_; }
  Sampler& sampler() { return sampler_; }

 private:
  WatchedLoop(napi_env env, uv_loop_t* loop);

  std::string_view Open(const WatchOptions& options);
  void TearDown(napi_async_cleanup_hook_handle hook);
  static void ReleasePart(void* self);

  // What a turn reads is in one cache line, which ends with the thread's recorder.
  alignas(64) probe::TurnClock clock_;
  const std::uint64_t* likely_iteration_;
  std::uint64_t polled_iteration_ = 0;
  NodeThread thread_;
  probe::AgentLink link_;
  StartupWatch startup_{thread_};
  PoolGauge pool_{thread_};
  Sentinel sentinel_{thread_, pool_};
  GcTimer gc_{thread_};
  JobQueues queues_{thread_};
  Sampler sampler_{thread_, queues_};
  unsigned expected_depth_ = 0;
  unsigned parts_in_libuv_ = 0;  // During teardown: what libuv has yet to give back.
  napi_async_cleanup_hook_handle cleanup_hook_ = nullptr;
};

}  // namespace loopwatch::nodejs
