#pragma once

#include <functional>
#include <memory>
#include <thread>

namespace loopwatch::embed {

// Runs the host's callbacks in order, where they cannot delay or end the agent's own threads.
class CallbackThread {
 public:
  CallbackThread();
  // Starts what is still queued for a short while, and waits for the callback that is running,
  // unless that is the caller.
  ~CallbackThread();
  CallbackThread(const CallbackThread&) = delete;
  CallbackThread& operator=(const CallbackThread&) = delete;

  // Callbacks wait for this, since they may use an agent that is still being constructed.
  void Open();

  // Never waits. False if the queue is full.
  bool Post(std::function<void()> callback);

 private:
  struct Queue;
  static void Drain(Queue& queue);

  std::shared_ptr<Queue> queue_;
  std::thread thread_;
};

}  // namespace loopwatch::embed
