#include "probes/node/watched_loop.h"

#include <array>
#include <cstdlib>
#include <new>
#include <utility>

#include "probes/core/environment.h"
#include "probes/core/scoped_lock.h"
#include "probes/core/text_field.h"
#include "probes/core/thread_id.h"
#include "probes/node/cpu_time.h"
#include "probes/node/helper_thread.h"
#include "probes/node/poll_hook.h"

namespace loopwatch::nodejs {
namespace {

// A loop that has done less than this is taken to be still loading its modules.
constexpr std::uint64_t kMostStartupIdleNs = 50 * probe::kMillisecondNs;
constexpr std::uint64_t kMostStartupIterations = 1000;

// Guards what the threads of a process share when they start and stop.
constinit pthread_mutex_t process_mutex = PTHREAD_MUTEX_INITIALIZER;

// Read once, because the program may change its environment, even while a worker starts.
struct ProcessSettings {
  void ReadOnce(std::string_view script_name) {
    if (name[0] != '\0') return;
    const std::string_view given_name = probe::Variable(abi::kProcessNameVariable);
    probe::SetText(name, given_name.empty() ? script_name : given_name);
    probe::SetText(runtime_dir, probe::Variable(abi::kRuntimeDirVariable));
  }

  decltype(abi::Hello::process_name) name{};
  // One more than the link takes, so that it refuses a path that was cut off.
  std::array<char, probe::kMaxRuntimeDirBytes + 1> runtime_dir{};
};
constinit ProcessSettings process_settings;

// Time before the probe was loaded counts as start-up only if it was spent starting up.
std::uint64_t StartupBeginNs(uv_loop_t* loop, std::uint64_t uptime_ns) {
  const std::uint64_t now_ns = probe::NowNs();
  if (uv_metrics_idle_time(loop) > kMostStartupIdleNs ||
      IterationOf(loop) > kMostStartupIterations) {
    return now_ns;
  }
  // Nothing records when a worker began, but it has been on a CPU ever since.
  return now_ns - (probe::IsMainThread() ? uptime_ns : CpuTimeNs(CLOCK_THREAD_CPUTIME_ID));
}

}  // namespace

WatchedLoop::WatchedLoop(napi_env env, uv_loop_t* loop)
    : likely_iteration_(LikelyIterationWord(loop)),
      thread_{.env = env,
              .loop = loop,
              .isolate = v8_api::CurrentIsolate(),
              .poll_fd = uv_backend_fd(loop)} {}

std::string_view WatchedLoop::Watch(napi_env env, const WatchOptions& options) {
  uv_loop_t* loop = nullptr;
  if (!v8_api::Has(v8_api::CurrentIsolate, ReadLoopMetrics) ||
      napi_get_uv_event_loop(env, &loop) != napi_ok) {
    return "it needs Node.js 20 or later";
  }
  if (OfEnvironment(env) != nullptr) return {};
  void* const memory = std::aligned_alloc(alignof(WatchedLoop), sizeof(WatchedLoop));
  if (memory == nullptr) return "there is no memory";
  auto* const watched = new (memory) WatchedLoop(env, loop);
  const std::string_view obstacle = watched->Open(options);
  if (!obstacle.empty()) {
    watched->link_.Close();
    std::free(memory);
  }
  return obstacle;
}

std::string_view WatchedLoop::Open(const WatchOptions& options) {
  const probe::ScopedLock lock(process_mutex);
  if (!LoopTable::Set(thread_.poll_fd, nullptr) || !InstallPollHook()) {
    return "libuv's calls of epoll_pwait cannot be timed";
  }
  process_settings.ReadOnce(options.script_name);
  if (!link_.Open({.runtime = "node",
                   .source = "node_probe",
                   .process_name = process_settings.name.data(),
                   .runtime_dir = process_settings.runtime_dir.data(),
                   .traits = (probe::IsMainThread() ? abi::kMainThread : 0U) | abi::kWantsDoorbell |
                             abi::kRunsScript | abi::kHasSentinel | abi::kHasThreadPool,
                   .startup_begin_ns = StartupBeginNs(thread_.loop, options.uptime_ns)})) {
    return "its shared memory cannot be created, or its runtime directory's path is too long";
  }
  thread_.recorder = link_.recorder();
  sampler_.Start();
  if (!JoinHelperThread(link_, sampler_)) {
    return "its helper thread cannot start, or serves 1,024 threads already";
  }

  TakeOverFromPreloadProbe();
  LoopTable::Set(thread_.poll_fd, this);
  queues_.Start(options.tick_function);
  gc_.Start();
  sentinel_.Start();
  startup_.Start(options.entry);
  napi_add_async_cleanup_hook(
      thread_.env,
      [](napi_async_cleanup_hook_handle hook, void* self) {
        static_cast<WatchedLoop*>(self)->TearDown(hook);
      },
      this, nullptr);
  return {};
}

WatchedLoop* WatchedLoop::OfEnvironment(napi_env env) {
  uv_loop_t* loop = nullptr;
  napi_get_uv_event_loop(env, &loop);
  return loop == nullptr ? nullptr : LoopTable::Find(uv_backend_fd(loop));
}

WatchedLoop* WatchedLoop::OfIsolate(v8_api::Isolate* isolate) {
  uv_loop_t* const loop = v8_api::CurrentEventLoop(isolate);
  return loop == nullptr ? nullptr : LoopTable::Find(uv_backend_fd(loop));
}

// After a full batch of events libuv polls again at once, without running timers; that belongs to
// the same span.
void WatchedLoop::Turn() {
  std::uint64_t iteration = *likely_iteration_;
  if (iteration != polled_iteration_ + 1) iteration = IterationOf(thread_.loop);
  if (std::exchange(polled_iteration_, iteration) == iteration) return;
  thread_.recorder.Turn(clock_.NowNs());
}

void WatchedLoop::BeginWait(int timeout_ms) {
  sentinel_.Resume();
  pool_.ReleaseLoop();
  const std::uint64_t now_ns = clock_.NowNs();
  const std::uint64_t deadline_ns = probe::PollDeadlineNs(now_ns, probe::TimeoutNs(timeout_ms));
  // To meter its idle time, libuv polls without sleeping just before. The two make one turn.
  const std::uint64_t since_ns = record().pulse.busy_since_ns.load(std::memory_order_relaxed);
  if (now_ns - since_ns <= abi::kBucketEdgesNs[0]) {
    thread_.recorder.ResumeWait(deadline_ns);
  } else {
    thread_.recorder.BeginWait(now_ns, deadline_ns);
  }
}

void WatchedLoop::BeginParking() {
  startup_.End();
  thread_.recorder.BeginWait(probe::NowNs(), abi::kNever);
}

void WatchedLoop::EndParking() {
  const std::uint64_t now_ns = probe::NowNs();
  sentinel_.ExcuseUntil(now_ns);
  thread_.recorder.EndWait(now_ns);
}

void WatchedLoop::BeginExpectedBlock() {
  if (expected_depth_++ == 0) thread_.recorder.BeginExpectedBlock(probe::NowNs());
}

void WatchedLoop::EndExpectedBlock() {
  if (expected_depth_ > 0 && --expected_depth_ == 0) {
    thread_.recorder.EndExpectedBlock(probe::NowNs());
  }
}

void WatchedLoop::TearDown(napi_async_cleanup_hook_handle hook) {
  cleanup_hook_ = hook;
  LeaveHelperThread(link_);
  LoopTable::Set(thread_.poll_fd, nullptr);
  startup_.End();
  gc_.Stop();
  queues_.Stop();
  // The last span ends here, and what follows must not look like a stall.
  thread_.recorder.BeginWait(probe::NowNs(), abi::kNever);

  const auto close = [this](auto& handle) {
    ++parts_in_libuv_;
    handle.data = this;
    uv_close(reinterpret_cast<uv_handle_t*>(&handle),
             [](uv_handle_t* closed) { ReleasePart(closed->data); });
  };
  close(startup_.timer());
  close(startup_.prepare());
  close(startup_.check());
  close(sentinel_.timer());
  if (!pool_.Stop(ReleasePart, this)) ++parts_in_libuv_;
}

void WatchedLoop::ReleasePart(void* self) {
  auto* const loop = static_cast<WatchedLoop*>(self);
  if (--loop->parts_in_libuv_ > 0) return;
  loop->link_.Close();
  napi_remove_async_cleanup_hook(loop->cleanup_hook_);
  std::free(loop);
}

}  // namespace loopwatch::nodejs
