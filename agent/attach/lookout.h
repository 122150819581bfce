#pragma once

#include <semaphore.h>

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent/attach/attached_loop.h"

namespace loopwatch::attach {

// The thread that looks at one process's loops on time, whatever a sample or a survey takes.
class Lookout {
 public:
  Lookout() { sem_init(&changed_, 0, 0); }
  ~Lookout();
  Lookout(const Lookout&) = delete;
  Lookout& operator=(const Lookout&) = delete;

  // It is looked at until it ends.
  void Add(std::shared_ptr<AttachedLoop> loop);

 private:
  void Run();

  // A condition variable makes a second system call at each wake-up, a tenth of what a look costs.
  sem_t changed_{};
  std::mutex mutex_;  // Guards the next two.
  std::vector<std::shared_ptr<AttachedLoop>> added_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace loopwatch::attach
