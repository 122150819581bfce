#pragma once

#include <pthread.h>

#include <csignal>

namespace loopwatch::probe {

// Blocks every signal until the end of the scope. A thread that is started meanwhile inherits that,
// and so never takes a signal that is meant for the host.
class BlockedSignals {
 public:
  BlockedSignals() {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &host_mask_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &host_mask_, nullptr); }
  BlockedSignals(const BlockedSignals&) = delete;
  BlockedSignals& operator=(const BlockedSignals&) = delete;

  [[nodiscard]] const sigset_t& host_mask() const { return host_mask_; }

 private:
  sigset_t host_mask_{};
};

}  // namespace loopwatch::probe
