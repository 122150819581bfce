// V8's public functions under their mangled names, which are the same from Node.js 20 to 26.
//
// Each is weak, so that a V8 without one costs only the feature that needs it. `this` is the first
// argument, and a v8::Local is one pointer, as is a napi_value.
#pragma once

#include <cstddef>

#include "probes/node/napi.h"

#define LOOPWATCH_V8_SYMBOL(name) __asm__(name) __attribute__((weak, visibility("default")))

namespace loopwatch::nodejs::v8_api {

struct Isolate;
struct StackTrace;
struct StackFrame;

// From 0, or -1 when unknown.
struct Location {
  int line;
  int column;
};

using IsolateCallback = void (*)(Isolate*, void* data);
using GcCallback = void (*)(Isolate*, int type, int flags, void* data);

const char* Version() LOOPWATCH_V8_SYMBOL("_ZN2v82V810GetVersionEv");
Isolate* CurrentIsolate() LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate10GetCurrentEv");
napi_value CurrentContext(Isolate*) LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate17GetCurrentContextEv");
bool IsTerminating(Isolate*) LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate22IsExecutionTerminatingEv");
void RequestInterrupt(Isolate*, IsolateCallback, void* data)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate16RequestInterruptEPFvPS0_PvES2_");
void AddBeforeCallCallback(Isolate*, void (*)(Isolate*))
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate28AddBeforeCallEnteredCallbackEPFvPS0_E");
void RemoveBeforeCallCallback(Isolate*, void (*)(Isolate*))
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate31RemoveBeforeCallEnteredCallbackEPFvPS0_E");

StackTrace* CurrentStackTrace(Isolate*, int frame_limit, int options) LOOPWATCH_V8_SYMBOL(
    "_ZN2v810StackTrace17CurrentStackTraceEPNS_7IsolateEiNS0_17StackTraceOptionsE");
int FrameCount(StackTrace*) LOOPWATCH_V8_SYMBOL("_ZNK2v810StackTrace13GetFrameCountEv");
StackFrame* FrameAt(StackTrace*, Isolate*, unsigned index)
    LOOPWATCH_V8_SYMBOL("_ZNK2v810StackTrace8GetFrameEPNS_7IsolateEj");
napi_value FunctionName(StackFrame*) LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame15GetFunctionNameEv");
napi_value ScriptName(StackFrame*)
    LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame24GetScriptNameOrSourceURLEv");
int ScriptId(StackFrame*) LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame11GetScriptIdEv");
napi_value ScriptSource(StackFrame*) LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame15GetScriptSourceEv");
napi_value SourceMapUrl(StackFrame*)
    LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame25GetScriptSourceMappingURLEv");
Location LocationOf(StackFrame*) LOOPWATCH_V8_SYMBOL("_ZNK2v810StackFrame11GetLocationEv");

const std::byte* MicrotaskQueueOf(napi_value context)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Context17GetMicrotaskQueueEv");
bool IsRunningMicrotasks(Isolate*)
    LOOPWATCH_V8_SYMBOL("_ZN2v815MicrotasksScope19IsRunningMicrotasksEPNS_7IsolateE");
void EnqueueMicrotask(Isolate*, void (*)(void*), void* data)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate16EnqueueMicrotaskEPFvPvES1_");
void AddCheckpointCallback(Isolate*, IsolateCallback, void* data)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate30AddMicrotasksCompletedCallbackEPFvPS0_PvES2_");
void RemoveCheckpointCallback(Isolate*, IsolateCallback, void* data)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate33RemoveMicrotasksCompletedCallbackEPFvPS0_PvES2_");

void AddGcPrologue(Isolate*, GcCallback, void* data, int types) LOOPWATCH_V8_SYMBOL(
    "_ZN2v87Isolate21AddGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_");
void AddGcEpilogue(Isolate*, GcCallback, void* data, int types) LOOPWATCH_V8_SYMBOL(
    "_ZN2v87Isolate21AddGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_S2_");
void RemoveGcPrologue(Isolate*, GcCallback, void* data) LOOPWATCH_V8_SYMBOL(
    "_ZN2v87Isolate24RemoveGCPrologueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_");
void RemoveGcEpilogue(Isolate*, GcCallback, void* data) LOOPWATCH_V8_SYMBOL(
    "_ZN2v87Isolate24RemoveGCEpilogueCallbackEPFvPS0_NS_6GCTypeENS_15GCCallbackFlagsEPvES4_");
void ReadHeapStatistics(Isolate*, std::size_t* words)
    LOOPWATCH_V8_SYMBOL("_ZN2v87Isolate17GetHeapStatisticsEPNS_14HeapStatisticsE");

// node::GetCurrentEventLoop; null outside Node's contexts.
uv_loop_t* CurrentEventLoop(Isolate*)
    LOOPWATCH_V8_SYMBOL("_ZN4node19GetCurrentEventLoopEPN2v87IsolateE");

template <typename... Functions>
bool Has(Functions*... functions) {
  return ((functions != nullptr) && ...);
}

}  // namespace loopwatch::nodejs::v8_api

#undef LOOPWATCH_V8_SYMBOL
