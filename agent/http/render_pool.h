#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/http/response.h"
#include "agent/http/server.h"

namespace loopwatch::http {

// Runs routes' handlers away from the thread that serves connections. A route renders one reply at
// a time and never waits for another route, and equal requests that wait together share a reply.
// Threads start only when they are needed, so there is at most one for each route.
class RenderPool {
 public:
  // Called once, on any thread. The response is null if none could be made.
  using Done = std::function<void(std::shared_ptr<const Response>)>;

  RenderPool() = default;
  ~RenderPool() { Finish(); }
  RenderPool(const RenderPool&) = delete;
  RenderPool& operator=(const RenderPool&) = delete;

  // `accepted` runs before `done` can. Neither runs if this throws or returns false.
  bool Submit(const Route& route, Request request, const std::function<void()>& accepted,
              Done done);

  // Waits for the handlers that are running, gives up the rest, and accepts no more.
  void Finish();

 private:
  struct Job {
    const Route* route;
    Request request;
    std::vector<Done> waiting;
  };

  void Work();
  std::list<Job>::iterator NextJob();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Job> queued_;
  std::list<Job> running_;
  std::vector<std::thread> threads_;
  bool finishing_ = false;
};

}  // namespace loopwatch::http
