#include "agent/http/render_pool.h"

#include <algorithm>
#include <exception>
#include <set>
#include <utility>

#include "agent/base/threads.h"

namespace loopwatch::http {
namespace {

std::shared_ptr<const Response> RenderResponse(const Route& route, const Request& request) {
  try {
    return std::make_shared<const Response>(route.handler(request), request.accepts_gzip);
  } catch (const std::exception&) {
    return nullptr;
  }
}

}  // namespace

bool RenderPool::Submit(const Route& route, Request request, const std::function<void()>& accepted,
                        Done done) {
  const std::lock_guard lock(mutex_);
  if (finishing_) return false;

  std::set<const Route*> busy_routes = {&route};
  for (const Job& job : running_) busy_routes.insert(job.route);
  for (const Job& job : queued_) busy_routes.insert(job.route);
  if (threads_.size() < busy_routes.size()) {
    threads_.reserve(threads_.size() + 1);
    threads_.push_back(StartThread("lw-render", [this] { Work(); }));
  }

  const auto same = std::ranges::find_if(
      queued_, [&](const Job& job) { return job.route == &route && job.request == request; });
  if (same == queued_.end()) {
    queued_.push_back({&route, std::move(request), {std::move(done)}});
  } else {
    same->waiting.push_back(std::move(done));
  }
  accepted();
  changed_.notify_one();
  return true;
}

void RenderPool::Finish() {
  {
    const std::lock_guard lock(mutex_);
    finishing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : std::exchange(threads_, {})) thread.join();
  for (const Job& job : std::exchange(queued_, {})) {
    for (const Done& done : job.waiting) done(nullptr);
  }
}

std::list<RenderPool::Job>::iterator RenderPool::NextJob() {
  return std::ranges::find_if(queued_, [this](const Job& job) {
    return std::ranges::find(running_, job.route, &Job::route) == running_.end();
  });
}

void RenderPool::Work() {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return finishing_ || NextJob() != queued_.end(); });
    if (finishing_) return;
    const auto job = NextJob();
    running_.splice(running_.end(), queued_, job);
    if (NextJob() != queued_.end()) changed_.notify_one();
    lock.unlock();
    const auto response = RenderResponse(*job->route, job->request);
    lock.lock();
    for (const Done& done : job->waiting) done(response);
    running_.erase(job);
  }
}

}  // namespace loopwatch::http
