// What loopwatch.node exports to register.cjs and index.cjs. Two copies of the package in one
// thread share the first one's binding, so functions are only ever added.
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <new>

#include "probes/core/clock.h"
#include "probes/core/lag_meter.h"
#include "probes/core/thread_id.h"
#include "probes/node/js_values.h"
#include "probes/node/napi.h"
#include "probes/node/watched_loop.h"

namespace loopwatch::nodejs {
namespace {

using Arguments = std::array<napi_value, 4>;

Arguments ArgumentsOf(napi_env env, napi_callback_info call) {
  Arguments arguments{};
  std::size_t count = arguments.size();
  napi_get_cb_info(env, call, &count, arguments.data(), nullptr, nullptr);
  return arguments;
}

// Takes the original Atomics.wait as `this`. Being native, it adds no frame to any stack.
napi_value WaitOnCell(napi_env env, napi_callback_info call) {
  napi_value original = nullptr;
  napi_get_cb_info(env, call, nullptr, nullptr, &original, nullptr);
  const Arguments arguments = ArgumentsOf(env, call);
  const napi_valuetype timeout_type = TypeOf(env, arguments[3]);
  const bool is_untimed =
      timeout_type == napi_undefined ||
      (timeout_type == napi_number && !(ToDouble(env, arguments[3]) < HUGE_VAL));
  WatchedLoop* const loop = is_untimed ? WatchedLoop::OfEnvironment(env) : nullptr;
  if (loop != nullptr) loop->BeginParking();
  napi_value result = nullptr;
  napi_call_function(env, original, original, arguments.size(), arguments.data(), &result);
  if (loop != nullptr) loop->EndParking();
  return result;
}

Entry ToEntry(napi_env env, napi_value entry) {
  return {.process = Property(env, entry, "process"),
          .module_graphs = static_cast<unsigned>(ToDouble(env, Property(env, entry, "graphs"))),
          .may_have_begun = ToBool(env, Property(env, entry, "mayHaveBegun")),
          .is_dynamic_import = Property(env, entry, "isDynamicImport"),
          .launcher = Property(env, entry, "launcher")};
}

napi_value Watch(napi_env env, napi_callback_info call) {
  const auto [script_name, uptime_seconds, tick_function, entry] = ArgumentsOf(env, call);
  std::array<char, sizeof(abi::Hello::process_name)> name{};
  const auto uptime_ns =
      static_cast<std::uint64_t>(ToDouble(env, uptime_seconds) * probe::kSecondNs);
  const std::string_view obstacle =
      WatchedLoop::Watch(env, {.script_name = ToText(env, script_name, name),
                               .uptime_ns = uptime_ns,
                               .tick_function = tick_function,
                               .entry = ToEntry(env, entry)});
  return obstacle.empty() ? nullptr : FromText(env, obstacle);
}

template <void (WatchedLoop::*kMark)()>
napi_value MarkLoop(napi_env env, napi_callback_info /*call*/) {
  if (WatchedLoop* loop = WatchedLoop::OfEnvironment(env)) (loop->*kMark)();
  return nullptr;
}

napi_value RecentLag(napi_env env, napi_callback_info /*call*/) {
  const WatchedLoop* const loop = WatchedLoop::OfEnvironment(env);
  if (loop == nullptr) return nullptr;
  return FromDouble(env, static_cast<double>(probe::RecentLagNs(loop->record(), probe::NowNs())));
}

// A meter lives in an ArrayBuffer, so the collector frees it.
napi_value CreateMeter(napi_env env, napi_callback_info /*call*/) {
  void* bytes = nullptr;
  napi_value buffer = nullptr;
  if (napi_create_arraybuffer(env, sizeof(probe::LagMeter), &bytes, &buffer) == napi_ok) {
    new (bytes) probe::LagMeter;
  }
  return buffer;
}

struct MeterCall {
  napi_env env;
  probe::LagMeter& meter;
  const abi::LoopRecord& record;
  std::uint64_t now_ns;
  napi_value argument;
};

template <napi_value (*kOperation)(const MeterCall&)>
napi_value WithMeter(napi_env env, napi_callback_info call) {
  const Arguments arguments = ArgumentsOf(env, call);
  const WatchedLoop* const loop = WatchedLoop::OfEnvironment(env);
  void* bytes = nullptr;
  std::size_t size = 0;
  napi_get_arraybuffer_info(env, arguments[0], &bytes, &size);
  if (loop == nullptr || size != sizeof(probe::LagMeter)) return nullptr;
  return kOperation(
      {env, *static_cast<probe::LagMeter*>(bytes), loop->record(), probe::NowNs(), arguments[1]});
}

napi_value EnableMeter(const MeterCall& call) {
  return FromBool(call.env, call.meter.Enable(call.record, call.now_ns));
}

napi_value DisableMeter(const MeterCall& call) {
  return FromBool(call.env, call.meter.Disable(call.record, call.now_ns));
}

napi_value ResetMeter(const MeterCall& call) {
  call.meter.Reset(call.record, call.now_ns);
  return nullptr;
}

template <double (abi::LagWindow::*kFigure)() const>
napi_value MeterFigure(const MeterCall& call) {
  return FromDouble(call.env, (call.meter.Window(call.record, call.now_ns).*kFigure)());
}

napi_value MeterQuantile(const MeterCall& call) {
  const double share = ToDouble(call.env, call.argument);
  return FromDouble(call.env, call.meter.Window(call.record, call.now_ns).Quantile(share));
}

void ExportFunctions(napi_env env, napi_value exports) {
  const auto add = [&](std::string_view name, napi_callback callback) {
    napi_value function = nullptr;
    napi_create_function(env, name.data(), name.size(), callback, nullptr, &function);
    napi_set_named_property(env, exports, name.data(), function);
  };
  add("watch", Watch);
  add("beginExpectedBlock", MarkLoop<&WatchedLoop::BeginExpectedBlock>);
  add("endExpectedBlock", MarkLoop<&WatchedLoop::EndExpectedBlock>);
  add("waitOnCell", WaitOnCell);
  add("recentLag", RecentLag);
  add("createMeter", CreateMeter);
  add("enable", WithMeter<EnableMeter>);
  add("disable", WithMeter<DisableMeter>);
  add("reset", WithMeter<ResetMeter>);
  add("quantile", WithMeter<MeterQuantile>);
  add("duration", WithMeter<MeterFigure<&abi::LagWindow::length>>);
  add("min", WithMeter<MeterFigure<&abi::LagWindow::Min>>);
  add("max", WithMeter<MeterFigure<&abi::LagWindow::Max>>);
  add("mean", WithMeter<MeterFigure<&abi::LagWindow::Mean>>);
  add("stddev", WithMeter<MeterFigure<&abi::LagWindow::Stddev>>);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] napi_value napi_register_module_v1(napi_env env,
                                                                             napi_value exports) {
  napi_set_named_property(env, exports, "isMainThread", FromBool(env, probe::IsMainThread()));
  ExportFunctions(env, exports);
  return exports;
}

}  // namespace loopwatch::nodejs
