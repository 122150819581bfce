#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/attach/libuv_layout.h"
#include "agent/attach/libuv_tracker.h"
#include "agent/attach/loop_source.h"
#include "agent/attach/target.h"
#include "agent/attach/thread_files.h"

namespace loopwatch::attach {

// A libuv loop that counts its turns and its idle time, as Node's do. The target does nothing for
// a look.
class LibuvSource final : public LoopSource {
 public:
  LibuvSource(Target& target, Address loop, int descriptor, std::uint32_t tid);

  std::optional<Progress> Look(Duration threshold) override;
  [[nodiscard]] std::uint32_t tid() const override { return thread_.tid(); }
  [[nodiscard]] int descriptor() const override { return descriptor_; }

 private:
  [[nodiscard]] std::string MarkOfSleep() const;
  std::optional<LibuvReading> Read();

  Target& target_;
  Address loop_;
  int descriptor_;
  ThreadFiles thread_;
  LibuvMetrics last_;
  LibuvReading reading_;
  unsigned still_looks_ = 0;  // In a row, at which the loop had not moved.
  Instant seen_free_;         // When the thread was last known not to be stopped.
  std::string sleep_mark_;    // While this is the thread's, `reading_` holds.
  LibuvTracker tracker_;
};

// The time by which the loop's current span had begun; `now` if it does not say.
Instant LatestSpanStart(const Target& target, const LibuvLoop& loop, Instant now);

}  // namespace loopwatch::attach
