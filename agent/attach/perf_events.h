// The two uses of perf events. Neither stops or signals a thread, and the kernel removes both when
// their descriptors close.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "agent/attach/target.h"
#include "agent/base/unique_fd.h"
#include "agent/model/raw_sample.h"
#include "agent/model/time.h"

namespace loopwatch::attach {

// An event that never counts, on the calling thread; failure leaves errno set. While it is open the
// kernel keeps its hooks ready, which otherwise costs the first real event tens of milliseconds.
UniqueFd OpenIdlePerfEvent();

// Hardware breakpoints that tell whether a thread has reached any of a few instructions. Each
// fires once, which costs the thread a few microseconds.
class Tripwire {
 public:
  static constexpr std::size_t kMaxSites = 4;

  // Failure leaves errno set.
  static std::optional<Tripwire> Open(const Target& target, std::uint32_t tid,
                                      std::span<const Address> sites);

  // Whether it has been untouched since it was opened or last asked. It is armed again afterwards,
  // by the thread's id: ask only just after seeing the thread alive.
  bool StayedQuiet();

 private:
  struct Breakpoint {
    Address site;
    UniqueFd event;
    bool had_fired = false;  // When it was last read.
  };

  explicit Tripwire(std::uint32_t tid) : tid_(tid) {}
  bool RearmIfFired(Breakpoint& breakpoint) const;
  bool Arm(Breakpoint& breakpoint) const;

  std::uint32_t tid_;
  unsigned questions_ = 0;
  std::vector<Breakpoint> breakpoints_;
};

// Copies the registers and stack of a running thread from a timer interrupt.
class PerfSampler {
 public:
  // Null, with errno set, where the kernel refuses.
  static std::unique_ptr<PerfSampler> Open(const Target& target, std::uint32_t tid);
  ~PerfSampler();
  PerfSampler(const PerfSampler&) = delete;
  PerfSampler& operator=(const PerfSampler&) = delete;

  // Nothing unless the thread runs its own code for a moment within `patience`.
  std::optional<MachineState> Take(Duration patience);

 private:
  PerfSampler(UniqueFd event, std::span<std::byte> ring);
  std::optional<MachineState> TakeFromRing();

  UniqueFd event_;
  std::span<std::byte> ring_;
  bool shot_left_ = false;  // The last call gave up before its sample came.
};

}  // namespace loopwatch::attach
