// Which loop each thread of the host works for.
#pragma once

#include <atomic>
#include <cstdint>

#include "probes/core/turn_clock.h"
#include "probes/preload/poll_loop.h"

namespace loopwatch::probe {

// Where in the host a wait was called.
struct CallSite {
  const void* instruction = nullptr;
  const void* frame = nullptr;
};

struct Poller {
  PollLoop* loop = nullptr;  // Held.
  std::uint32_t tid = 0;
  bool waiting = false;     // The record counts this thread as a waiter.
  bool alone = false;       // No other thread had the loop when that wait began.
  bool choosing = false;    // Keeps a signal handler out of ChooseLoop.
  bool sampled = false;     // The CPU sampler has been asked to follow `loop`.
  bool node_other = false;  // A thread of Node.js other than the main one.
  CallSite site;
  TurnClock clock;
  std::uint64_t turns = 0;
  std::uint64_t strayed_waits = 0;
  std::uint64_t strayed_since_ns = 0;
  std::uint64_t retry_ns = 0;  // When to try again after a loop could not be opened.
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Poller t_poller;

inline constinit std::atomic<bool> g_watching{false};
// Whether the calling thread's waits are none of our business.
inline bool HasSteppedAside() {
  return t_poller.loop == nullptr && !g_watching.load(std::memory_order_relaxed);
}

// Call at load, after LearnHost.
void StartWatching();
// Ends every loop, for good.
void StopWatching();

// Returns whether a wait on `fd` is a poll of the calling thread's loop, after making it so where
// the thread has no loop or has moved on. These all leave errno alone.
bool ChooseLoop(int fd, std::int64_t timeout_ns, CallSite site);
[[gnu::cold]] void SampleThisPoller();

// The descriptors from `first` to `last` are being closed or replaced.
void ForgetDescriptors(unsigned first, unsigned last);
inline void ForgetDescriptor(int fd) {
  ForgetDescriptors(static_cast<unsigned>(fd), static_cast<unsigned>(fd));
}

}  // namespace loopwatch::probe
