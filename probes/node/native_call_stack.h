// What takes knowledge of V8's layout: above all the JavaScript frames of a thread that has left
// JavaScript, read from another thread.
#pragma once

#include "probes/node/v8_api.h"
#include "probes/v8/decoder.h"

namespace loopwatch::nodejs {

// False where V8's layout is unknown; the rest must not be called then. One thread at a time.
bool CanReadNativeCallStacks();

enum class Whereabouts {
  kScript,      // Or the event loop, with no JavaScript on the stack.
  kNativeCall,  // Also a collection or a system call.
  kDirectCall   // From compiled code, with no exit frame. Regular expressions run like this.
};

Whereabouts Locate(const v8_api::Isolate* isolate);

// For the helper thread alone. If it returns false, what `sink` has received is worthless.
bool ReadNativeCallStack(const v8_api::Isolate* isolate, v8::FrameSink& sink);

// For a frame from V8's API whose location has not been asked for yet.
bool IsAtFunctionEntry(const v8_api::StackFrame* frame);

// Empty where the layout is unknown, so it may always be called.
abi::InlineMap InlineMapOf(v8_api::StackFrame* frame);

}  // namespace loopwatch::nodejs
