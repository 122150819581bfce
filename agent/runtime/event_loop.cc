#include "agent/runtime/event_loop.h"

#include <uv.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include "agent/base/clock.h"
#include "agent/base/threads.h"

namespace loopwatch::runtime {
namespace {

void CheckUv(int result) {
  if (result < 0) throw std::system_error(-result, std::generic_category());
}

}  // namespace

struct EventLoop::Core {
  uv_loop_t loop{};
  uv_async_t doorbell{};
  std::atomic<bool> stopping = false;
};

// Freed by libuv's close callback, so it outlives a task that destroys its owner.
struct EventLoop::Handle {
  EventLoop& loop;
  Task task;
  union {
    uv_handle_t any;
    uv_timer_t timer;
    uv_poll_t poll;
  } uv{};

  static void Fire(void* data) {
    const auto* const handle = static_cast<const Handle*>(data);
    handle->loop.Run(handle->task);
  }
};

void EventLoop::CloseHandle::operator()(Handle* handle) const {
  uv_close(&handle->uv.any, [](uv_handle_t* closed) { delete static_cast<Handle*>(closed->data); });
}

EventLoop::EventLoop() : core_(std::make_unique<Core>()) {
  CheckUv(uv_loop_init(&core_->loop));
  const int result = uv_async_init(&core_->loop, &core_->doorbell, [](uv_async_t* doorbell) {
    static_cast<EventLoop*>(doorbell->data)->RunPosted();
  });
  if (result < 0) uv_loop_close(&core_->loop);
  CheckUv(result);
  core_->doorbell.data = this;
}

EventLoop::~EventLoop() {
  Stop();
  uv_close(reinterpret_cast<uv_handle_t*>(&core_->doorbell), nullptr);
  uv_run(&core_->loop, UV_RUN_DEFAULT);
  uv_loop_close(&core_->loop);
}

void EventLoop::Start() {
  thread_ = StartThread("loopwatch", [this] { uv_run(&core_->loop, UV_RUN_DEFAULT); });
}

void EventLoop::Stop() {
  if (!thread_.joinable()) return;
  core_->stopping = true;
  uv_async_send(&core_->doorbell);
  thread_.join();
}

void EventLoop::Post(Task task) {
  {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(task));
  }
  uv_async_send(&core_->doorbell);
}

void EventLoop::Run(const Task& task) noexcept {
  try {
    task();
  } catch (...) {
    ++failed_tasks_;
  }
}

void EventLoop::RunPosted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    tasks.swap(posted_);
  }
  for (const Task& task : tasks) Run(task);
  if (core_->stopping) uv_stop(&core_->loop);
}

Timer::Timer(EventLoop& loop, Task on_due)
    : handle_(new EventLoop::Handle{loop, std::move(on_due)}) {
  uv_timer_init(&loop.core_->loop, &handle_->uv.timer);
  handle_->uv.any.data = handle_.get();
}

Instant Timer::Set(Instant due) {
  using std::chrono::milliseconds;
  const Instant now = Now();
  // With no delay, libuv would run the timer again before it polls.
  const milliseconds delay =
      std::chrono::ceil<milliseconds>(std::max(due, now + Duration(1)) - now);
  uv_update_time(handle_->uv.any.loop);
  // It repeats, so that a task that fails before it sets the next time is tried again.
  constexpr std::uint64_t kRetryMs = 1000;
  uv_timer_start(
      &handle_->uv.timer, [](uv_timer_t* timer) { EventLoop::Handle::Fire(timer->data); },
      static_cast<std::uint64_t>(delay.count()), kRetryMs);
  return now + delay;
}

FdWatch::FdWatch(EventLoop& loop, int fd, Event event, Task on_ready) {
  auto handle = std::make_unique<EventLoop::Handle>(EventLoop::Handle{loop, std::move(on_ready)});
  CheckUv(uv_poll_init(&loop.core_->loop, &handle->uv.poll, fd));
  handle_.reset(handle.release());
  handle_->uv.any.data = handle_.get();
  CheckUv(uv_poll_start(&handle_->uv.poll, event == Event::kReadable ? UV_READABLE : UV_DISCONNECT,
                        [](uv_poll_t* poll, int /*status*/, int /*events*/) {
                          EventLoop::Handle::Fire(poll->data);
                        }));
}

}  // namespace loopwatch::runtime
