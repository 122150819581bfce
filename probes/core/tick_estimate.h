#pragma once

#include <cstdint>

namespace loopwatch::probe {

// Tells the time from a counter that is cheaper to read than the clock, for about 1 ms after each
// reading of the clock. No error outlasts that window, whatever the counter does. The time never
// goes back, and trails the clock while both keep their pace. All zero at first.
class TickEstimate {
 public:
  static constexpr std::uint64_t kWindowTicks = 1 << 21;

  // 0 where it takes a reading of the clock. The counter is not touched before the first one.
  template <typename Counter>
  std::uint64_t EstimateNs(Counter read_ticks) {
    if (pace_ == 0) [[unlikely]] {
      return 0;
    }
    const std::uint64_t passed = read_ticks() - after_ticks_;
    if (passed >= kWindowTicks) [[unlikely]] {
      return 0;
    }
    return Tell(anchor_ns_ + (passed * pace_ >> kPaceFractionBits));
  }

  template <typename Counter, typename Clock>
  std::uint64_t ReadNs(Counter read_ticks, Clock read_ns) {
    const std::uint64_t before_ticks = read_ticks();
    const std::uint64_t now_ns = read_ns();
    Anchor(before_ticks, now_ns, read_ticks());
    return Tell(now_ns);
  }

 private:
  static constexpr int kPaceFractionBits = 16;
  static constexpr std::uint64_t kSharpTicks = 4096;
  // A counter below 500 MHz is not running as it should.
  static constexpr std::uint64_t kSlowestPace = 2 << kPaceFractionBits;

  std::uint64_t Tell(std::uint64_t now_ns) {
    if (now_ns > told_ns_) [[likely]] {
      told_ns_ = now_ns;
    }
    return told_ns_;
  }

  // The clock said `now_ns` between the two counts. Counting from the outer ones errs towards a
  // slow pace.
  void Anchor(std::uint64_t before_ticks, std::uint64_t now_ns, std::uint64_t after_ticks) {
    const std::uint64_t ticks = after_ticks - before_ticks_;
    // The thread may have lost its CPU in between, or the last reading may be too near to measure
    // by.
    const bool sharp = after_ticks - before_ticks < kSharpTicks;
    if (sharp && anchor_ns_ != 0 && ticks < kWindowTicks) return;
    const bool paced = sharp && anchor_ns_ != 0;
    const std::uint64_t pace = paced ? ((now_ns - anchor_ns_) << kPaceFractionBits) / ticks : 0;
    pace_ = pace <= kSlowestPace ? pace : 0;
    anchor_ns_ = sharp ? now_ns : 0;
    before_ticks_ = before_ticks;
    after_ticks_ = after_ticks;
  }

  std::uint64_t anchor_ns_ = 0;  // 0 without a reading to measure from.
  std::uint64_t before_ticks_ = 0;
  std::uint64_t after_ticks_ = 0;
  std::uint64_t pace_ = 0;  // Nanoseconds a tick; 0 while unknown.
  std::uint64_t told_ns_ = 0;
};

}  // namespace loopwatch::probe
