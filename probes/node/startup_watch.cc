#include "probes/node/startup_watch.h"

#include <array>
#include <string_view>

#include "probes/core/clock.h"
#include "probes/node/js_values.h"
#include "probes/node/script_stack.h"
#include "probes/node/watched_loop.h"

namespace loopwatch::nodejs {
namespace {

// A process may have no entry module, as with the REPL and the test runner.
constexpr std::uint64_t kLongestWaitForEntryNs = 10 * probe::kSecondNs;

bool CanSeeApiCalls() {
  return CanReadScriptStacks() &&
         v8_api::Has(v8_api::AddBeforeCallCallback, v8_api::RemoveBeforeCallCallback,
                     v8_api::EnqueueMicrotask, v8_api::CurrentEventLoop);
}

}  // namespace

void StartupWatch::Start(const Entry& entry) {
  napi_create_reference(thread_.env, entry.process, 1, &process_);
  napi_create_reference(thread_.env, entry.is_dynamic_import, 1, &is_dynamic_import_);
  ToText(thread_.env, entry.launcher, launcher_);
  module_graphs_left_ = entry.module_graphs;
  may_have_begun_ = entry.may_have_begun || !CanSeeApiCalls();
  InitializeHandle(uv_timer_init, thread_, timer_, this);
  InitializeHandle(uv_prepare_init, thread_, prepare_, this);
  InitializeHandle(uv_check_init, thread_, check_, this);
  // These come ahead of the program's timers, I/O callbacks and immediates.
  const auto look = [](auto* handle) {
    static_cast<StartupWatch*>(handle->data)->EndIfEntryHasRun();
  };
  uv_timer_start(&timer_, look, 0, 0);
  uv_prepare_start(&prepare_, look);
  uv_check_start(&check_, look);
  if (CanSeeApiCalls()) {
    SkipRestOfMicrotask();
    v8_api::AddBeforeCallCallback(thread_.isolate, OnApiCall);
  }
}

void StartupWatch::End() {
  if (process_ == nullptr) return;
  thread_.recorder.EndStartup(probe::NowNs());
  if (CanSeeApiCalls()) v8_api::RemoveBeforeCallCallback(thread_.isolate, OnApiCall);
  uv_timer_stop(&timer_);
  uv_prepare_stop(&prepare_);
  uv_check_stop(&check_);
  napi_delete_reference(thread_.env, process_);
  napi_delete_reference(thread_.env, is_dynamic_import_);
  process_ = nullptr;
}

void StartupWatch::OnApiCall(v8_api::Isolate* isolate) {
  if (WatchedLoop* loop = WatchedLoop::OfIsolate(isolate)) loop->startup().NoteApiCall();
}

void StartupWatch::NoteApiCall() {
  // A CommonJS entry may make millions of calls. ES modules run in microtasks.
  if (has_main_module_ && !v8_api::IsRunningMicrotasks(thread_.isolate)) return;
  if (EntryHasBegun()) return;
  std::array<char, 64> text{};
  const std::string_view function = CallingFunction(thread_, text);
  if (function == "runScriptInThisContext") {
    if (CallingFile(thread_, text) == "node:internal/vm") module_graphs_left_ = 0;
  } else if (function == "run" && !skipping_ &&
             CallingFile(thread_, text) == "node:internal/modules/esm/module_job" &&
             IsGraphOfStartup()) {
    --module_graphs_left_;
    SkipRestOfMicrotask();
  }
}

bool StartupWatch::IsGraphOfStartup() {
  if (launcher_[0] != '\0' && module_graphs_left_ == 1) return true;
  napi_env env = thread_.env;
  const HandleScope scope(env);
  napi_value function = Dereference(env, is_dynamic_import_);
  napi_value answer = nullptr;
  skipping_ = true;  // This call is an API call too.
  napi_call_function(env, function, function, 0, nullptr, &answer);
  skipping_ = false;
  return !ToBool(env, answer);
}

// Running one graph takes several calls from the same frame, all in one microtask.
void StartupWatch::SkipRestOfMicrotask() {
  skipping_ = true;
  v8_api::EnqueueMicrotask(
      thread_.isolate,
      [](void* token) {
        if (WatchedLoop* loop = WatchedLoop::OfToken(token)) loop->startup().skipping_ = false;
      },
      thread_.token());
}

void StartupWatch::EndIfEntryHasRun() {
  const std::uint64_t now_ns = probe::NowNs();
  if (give_up_ns_ == 0) give_up_ns_ = now_ns + kLongestWaitForEntryNs;
  const bool loader_is_idle = thread_.loop->active_reqs.count == 0;
  if (now_ns >= give_up_ns_ || EntryHasBegun() || (may_have_begun_ && loader_is_idle)) End();
}

// Node.js takes mainModule back if the file turns out to be an ES module.
bool StartupWatch::EntryHasBegun() {
  if (module_graphs_left_ == 0) return true;
  napi_env env = thread_.env;
  const HandleScope scope(env);
  napi_value main_module = Property(env, Dereference(env, process_), "mainModule");
  has_main_module_ = TypeOf(env, main_module) == napi_object && !IsLauncher(main_module);
  return has_main_module_;
}

bool StartupWatch::IsLauncher(napi_value module) const {
  if (launcher_[0] == '\0') return false;
  decltype(launcher_) file{};
  return ToText(thread_.env, Property(thread_.env, module, "filename"), file) == launcher_.data();
}

}  // namespace loopwatch::nodejs
