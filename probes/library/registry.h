// The process's open loops, and which of them each thread works for.
#pragma once

#include <loopwatch/probe.h>

#include <cstdint>

#include "probes/core/cpu_sampler.h"
#include "probes/core/turn_clock.h"
#include "probes/library/library_loop.h"

namespace loopwatch::probe {

// Calls that are hooked carry nothing but a descriptor, so this table is the process's.
inline constinit LoopTable<LibraryLoop> g_library_loops{};

inline LibraryLoop* FromHandle(const loopwatch_loop* handle) {
  return reinterpret_cast<LibraryLoop*>(const_cast<loopwatch_loop*>(handle));
}

struct LoopKind {
  std::uint32_t traits = 0;  // Bits of abi::Trait.
  int epoll_fd = TableEntry::kNoDescriptor;
};
// Returns 0 or a negative errno value.
int OpenLibraryLoop(const loopwatch_options* options, LoopKind kind, loopwatch_loop** handle);
void EndLibraryLoop(LibraryLoop& loop);
// False in a child of vfork, which shares our memory but has descriptors of its own.
bool IsLoopOwner();

struct Worker {
  LibraryLoop* loop = nullptr;  // Held, so that the sampler's signal finds its record mapped.
  std::uint32_t tid = 0;
  bool waiting = false;  // Between the two marks of a wait on `loop`.
  TurnClock clock;
};
[[gnu::tls_model("initial-exec")]] inline constinit thread_local Worker t_worker;

// Has the calling thread work for `loop`, which the caller holds. Only a thread's first loop costs
// it a lock or a system call. Fails for a loop that has ended.
bool SwitchWorker(LibraryLoop& loop);
inline bool WorkFor(LibraryLoop& loop) { return t_worker.loop == &loop || SwitchWorker(loop); }
void StopWorking();

// Once a second: looks for an agent while there is none.
inline void KeepUp(LibraryLoop& loop, std::uint64_t now_ns) {
  if (loop.link().Maintain(now_ns)) [[unlikely]] {
    ReportIfUnsampled();
  }
}

}  // namespace loopwatch::probe
