#include "agent/embed/callback_thread.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>

#include "agent/base/clock.h"
#include "agent/base/threads.h"

namespace loopwatch::embed {
namespace {

constexpr std::size_t kMaxQueuedCallbacks = 1024;
constexpr Duration kLastCallbacksTime = std::chrono::milliseconds(200);

}  // namespace

struct CallbackThread::Queue {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> callbacks;
  bool is_open = false;
  std::optional<Instant> deadline;
};

CallbackThread::CallbackThread()
    : queue_(std::make_shared<Queue>()),
      thread_(StartThread("loopwatch-host", [queue = queue_] { Drain(*queue); })) {}

CallbackThread::~CallbackThread() {
  const bool from_callback = thread_.get_id() == std::this_thread::get_id();
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->deadline = from_callback ? Instant() : Now() + kLastCallbacksTime;
  }
  queue_->changed.notify_one();
  from_callback ? thread_.detach() : thread_.join();
}

void CallbackThread::Open() {
  const std::lock_guard lock(queue_->mutex);
  queue_->is_open = true;
  queue_->changed.notify_one();
}

bool CallbackThread::Post(std::function<void()> callback) {
  const std::lock_guard lock(queue_->mutex);
  if (queue_->callbacks.size() >= kMaxQueuedCallbacks) return false;
  queue_->callbacks.push_back(std::move(callback));
  queue_->changed.notify_one();
  return true;
}

void CallbackThread::Drain(Queue& queue) {
  for (;;) {
    std::unique_lock lock(queue.mutex);
    queue.changed.wait(
        lock, [&] { return queue.deadline || (queue.is_open && !queue.callbacks.empty()); });
    if (queue.callbacks.empty() || (queue.deadline && Now() > *queue.deadline)) return;
    const std::function<void()> callback = std::move(queue.callbacks.front());
    queue.callbacks.pop_front();
    lock.unlock();
    try {
      callback();
    } catch (...) {  // There is nobody to tell, and it must not end the host.
    }
  }
}

}  // namespace loopwatch::embed
