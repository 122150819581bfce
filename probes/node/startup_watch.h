#pragma once

#include <uv.h>

#include <array>
#include <cstdint>

#include "probes/node/node_thread.h"

namespace loopwatch::nodejs {

// What is still to be loaded when the probe starts.
struct Entry {
  napi_value process = nullptr;
  // Graphs of ES modules, the entry's being the last. 0 if the entry module is running.
  unsigned module_graphs = 0;
  // The probe was loaded by the entry module or by an earlier one, and cannot tell which.
  bool may_have_begun = false;
  // A function: whether the graph that is about to run is none of those, but one from import().
  napi_value is_dynamic_import = nullptr;
  // If a string, the file of a main module that only loads the real entry, maybe with import().
  napi_value launcher = nullptr;
};

// Ends start-up at the loop's first phase after the entry module has run.
//
// Node.js announces that moment nowhere. But a CommonJS entry sets process.mainModule, and ES
// modules and script text are started through V8's API, which has a callback.
class StartupWatch {
 public:
  explicit StartupWatch(const NodeThread& thread) : thread_(thread) {}

  void Start(const Entry& entry);
  void End();

  uv_timer_t& timer() { return timer_; }
  uv_prepare_t& prepare() { return prepare_; }
  uv_check_t& check() { return check_; }

 private:
  void NoteApiCall();
  bool IsGraphOfStartup();
  void SkipRestOfMicrotask();
  void EndIfEntryHasRun();
  bool EntryHasBegun();
  [[nodiscard]] bool IsLauncher(napi_value module) const;
  static void OnApiCall(v8_api::Isolate* isolate);

  const NodeThread& thread_;
  uv_timer_t timer_{};
  uv_prepare_t prepare_{};
  uv_check_t check_{};
  napi_ref process_ = nullptr;  // Null once start-up has ended.
  napi_ref is_dynamic_import_ = nullptr;
  std::array<char, 1024> launcher_{};  // Empty without one.
  std::uint64_t give_up_ns_ = 0;
  unsigned module_graphs_left_ = 0;
  bool may_have_begun_ = false;
  bool has_main_module_ = false;
  bool skipping_ = false;
};

}  // namespace loopwatch::nodejs
