#include "probes/node/native_call_stack.h"

#include <unistd.h>

#include <cstdlib>
#include <new>

#include "probes/v8/heap_string.h"
#include "probes/v8/loaded_symbols.h"
#include "probes/v8/process_memory.h"

namespace loopwatch::nodejs {
namespace {

struct OwnDecoder {
  v8::ProcessMemory memory{getpid()};
  v8::Decoder decoder{memory};
};

// Never freed, since the helper thread outlives static destructors.
constinit v8::Decoder* own_decoder = nullptr;

v8::Decoder* CreateDecoder() {
  void* const memory = std::malloc(sizeof(OwnDecoder));
  if (memory == nullptr) return nullptr;
  v8::Decoder& decoder = (new (memory) OwnDecoder)->decoder;
  v8::LoadedSymbols symbols;
  if (decoder.Initialize(symbols)) return &decoder;
  std::free(memory);
  return nullptr;
}

std::uintptr_t IsolateWord(const v8_api::Isolate* isolate, int offset) {
  const auto* const bytes = reinterpret_cast<const char*>(isolate);
  return __atomic_load_n(reinterpret_cast<const std::uintptr_t*>(bytes + offset), __ATOMIC_RELAXED);
}

// A v8::Local points at the word that holds its object.
v8::Tagged ObjectOf(const void* handle) { return *static_cast<const v8::Tagged*>(handle); }

}  // namespace

bool CanReadNativeCallStacks() {
  static constinit bool tried = false;
  if (!tried) own_decoder = CreateDecoder();
  tried = true;
  return own_decoder != nullptr;
}

Whereabouts Locate(const v8_api::Isolate* isolate) {
  const v8::Release& release = own_decoder->layout().release;
  if (IsolateWord(isolate, release.exit_frame_fp) != 0) return Whereabouts::kNativeCall;
  return IsolateWord(isolate, release.fast_call_fp) != 0 ? Whereabouts::kDirectCall
                                                         : Whereabouts::kScript;
}

bool ReadNativeCallStack(const v8_api::Isolate* isolate, v8::FrameSink& sink) {
  return own_decoder->WalkFromExitFrame(reinterpret_cast<v8::Address>(isolate), sink) ==
         v8::WalkResult::kComplete;
}

// A StackFrameInfo begins with its function, or at the function's entry with its script.
bool IsAtFunctionEntry(const v8_api::StackFrame* frame) {
  v8::ProcessMemory memory(getpid());
  const v8::Heap heap(memory, own_decoder->layout());
  return heap.TypeOf(heap.Field(ObjectOf(frame), v8::kWordBytes)) == heap.layout().script_type;
}

abi::InlineMap InlineMapOf(v8_api::StackFrame* frame) {
  if (own_decoder == nullptr || !v8_api::Has(v8_api::SourceMapUrl, v8_api::ScriptSource)) return {};
  napi_value url = v8_api::SourceMapUrl(frame);
  napi_value source = url == nullptr ? nullptr : v8_api::ScriptSource(frame);
  if (source == nullptr) return {};
  v8::ProcessMemory memory(getpid());
  return v8::LocateInlineMap({memory, own_decoder->layout()}, ObjectOf(url), ObjectOf(source));
}

}  // namespace loopwatch::nodejs
