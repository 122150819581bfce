#include "probes/node/script_stack.h"

#include <array>
#include <cstdint>
#include <utility>

#include "probes/node/js_values.h"
#include "probes/node/native_call_stack.h"

namespace loopwatch::nodejs {
namespace {

// v8::StackTrace::kDetailed and kExposeFramesAcrossSecurityOrigins.
constexpr int kStackTraceOptions = 0x7f | 0x100;

std::uint32_t CountedFromOne(int from_zero) {
  return from_zero < 0 ? 0 : static_cast<std::uint32_t>(from_zero) + 1;
}

std::string_view NameOfCaller(const NodeThread& thread, napi_value (*name_of)(v8_api::StackFrame*),
                              std::span<char> buffer) {
  const HandleScope scope(thread.env);
  v8_api::StackTrace* const trace =
      v8_api::CurrentStackTrace(thread.isolate, 1, kStackTraceOptions);
  if (trace == nullptr || v8_api::FrameCount(trace) == 0) return {};
  return ToText(thread.env, name_of(v8_api::FrameAt(trace, thread.isolate, 0)), buffer);
}

}  // namespace

bool CanReadScriptStacks() {
  return v8_api::Has(v8_api::CurrentStackTrace, v8_api::FrameCount, v8_api::FrameAt,
                     v8_api::FunctionName, v8_api::ScriptName, v8_api::ScriptId, v8_api::LocationOf,
                     v8_api::IsRunningMicrotasks);
}

void ReadScriptStack(const NodeThread& thread, int frame_limit, v8::FrameSink& sink) {
  const HandleScope scope(thread.env);
  v8_api::StackTrace* const trace =
      v8_api::CurrentStackTrace(thread.isolate, frame_limit, kStackTraceOptions);
  const auto count = static_cast<unsigned>(trace == nullptr ? 0 : v8_api::FrameCount(trace));
  std::array<char, 256> function{};
  std::array<char, 1024> file{};
  int script_id = -1;
  abi::InlineMap inline_map;
  for (unsigned i = 0; i < count; ++i) {
    v8_api::StackFrame* const frame = v8_api::FrameAt(trace, thread.isolate, i);
    const v8_api::Location location = v8_api::LocationOf(frame);
    // Looking for a map takes system calls, and neighbouring frames mostly share their script.
    if (const int id = v8_api::ScriptId(frame); std::exchange(script_id, id) != id) {
      inline_map = InlineMapOf(frame);
    }
    if (!sink.Add({.function = ToText(thread.env, v8_api::FunctionName(frame), function),
                   .file = ToText(thread.env, v8_api::ScriptName(frame), file),
                   .line = CountedFromOne(location.line),
                   .column = CountedFromOne(location.column),
                   .inline_map = inline_map})) {
      return;
    }
  }
}

std::string_view CallingFunction(const NodeThread& thread, std::span<char> buffer) {
  return NameOfCaller(thread, v8_api::FunctionName, buffer);
}

std::string_view CallingFile(const NodeThread& thread, std::span<char> buffer) {
  return NameOfCaller(thread, v8_api::ScriptName, buffer);
}

bool IsEnteringJob(const NodeThread& thread) {
  const HandleScope scope(thread.env);
  v8_api::StackTrace* const trace =
      v8_api::CurrentStackTrace(thread.isolate, 2, kStackTraceOptions);
  const int count = trace == nullptr ? 0 : v8_api::FrameCount(trace);
  if (count == 2) {
    std::array<char, 8> text{};
    napi_value caller = v8_api::ScriptName(v8_api::FrameAt(trace, thread.isolate, 1));
    if (!ToText(thread.env, caller, text).starts_with("node:")) return false;
  }
  return count > 0 && IsAtFunctionEntry(v8_api::FrameAt(trace, thread.isolate, 0));
}

}  // namespace loopwatch::nodejs
