// Turns a thread's V8 frames into functions, files, lines and columns by reading memory alone.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "probes/abi/inline_map.h"
#include "probes/v8/cached_memory.h"
#include "probes/v8/compiled_code.h"
#include "probes/v8/heap.h"
#include "probes/v8/layout.h"
#include "probes/v8/line_finder.h"
#include "probes/v8/memory.h"
#include "probes/v8/source_positions.h"

namespace loopwatch::v8 {

// The text lasts only for the call that receives it.
struct Frame {
  std::string_view function;  // UTF-8, as v8::StackFrame::GetFunctionName gives it; may be empty.
  std::string_view file;
  std::uint32_t line = 0;    // From 1; 0 when unknown.
  std::uint32_t column = 0;  // From 1, in UTF-16 units; 0 when unknown.
  abi::InlineMap inline_map;
};

class FrameSink {
 public:
  // Innermost first. Returning false ends the walk.
  virtual bool Add(const Frame& frame) = 0;

 protected:
  ~FrameSink() = default;
};

enum class WalkResult {
  kComplete,     // Down to the outermost frame, or as far as the sink wanted.
  kInScript,     // The thread runs JavaScript, so there is no exit frame to start from.
  kInconsistent  // The thread moved on, or a check failed: discard what the sink received.
};

// A thread that was interrupted in V8's compiled code, built-ins or interpreter.
struct Registers {
  Address pc = 0;
  Address sp = 0;
  Address fp = 0;
  // The interpreter keeps these two out of the innermost frame.
  std::uint64_t bytecode = 0;         // r12
  std::uint64_t bytecode_offset = 0;  // r9
};

// About 140 KiB of caches and buffers, so too large for a stack; a walk takes up to 16 KiB of
// stack. It allocates nothing, takes no lock, and serves one thread at a time.
class Decoder {
 public:
  explicit Decoder(Memory& memory) : memory_(memory) {}
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Reads V8's version and constants. False for a V8 whose layout is not known; nothing else may
  // be called then.
  bool Initialize(Symbols& symbols);

  // Walks the stack of a thread that has left JavaScript for a native call, a collection or a
  // system call. `isolate` is its v8::Isolate*. The thread need not be stopped. A thread that is
  // in its event loop, with no JavaScript on its stack, is kInScript too.
  WalkResult WalkFromExitFrame(Address isolate, FrameSink& sink);

  // The next two need the memory to show the stack as it was when the registers were taken.
  WalkResult WalkFromRegisters(const Registers& registers, FrameSink& sink);
  // Starts at the V8 frame `fp`, to which a native function will return at `return_address`.
  WalkResult WalkFromCaller(Address return_address, Address fp, FrameSink& sink);

  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  // What is needed of a JavaScript frame, copied while the stack holds still.
  struct MachineFrame {
    Address pc = 0;  // Inside the instruction of interest: a return address less one.
    Tagged function = 0;
    Tagged bytecode = 0;         // Only the frames of the two lowest tiers have this,
    Tagged bytecode_offset = 0;  // and only the interpreter's this.

    bool operator==(const MachineFrame&) const = default;
  };
  struct Cursor {
    Address return_address = 0;
    Address fp = 0;

    bool operator==(const Cursor&) const = default;
  };

  Cursor ExitFrameOf(Address isolate);
  // Calls `visit` for each JavaScript frame. False if that did, or if the chain is broken.
  template <typename Visit>
  bool VisitFrames(Cursor cursor, Visit visit);
  bool CopyFrames(Cursor cursor);
  bool FramesAreUnchanged(Cursor cursor);
  void CorrectInnermostFrame(const Registers& registers);
  void TakeOffsetFromRegisters(const Registers& registers);
  Address FindReturnIntoInnermostFrame(const Registers& registers);

  WalkResult DescribeFrames(FrameSink& sink);
  const CompiledCode& CodeAt(Address pc);
  bool BelongsTo(const CompiledCode& code, const MachineFrame& frame);
  Activations ActivationsOf(const MachineFrame& frame, Tagged shared_info);
  Frame Describe(const Activation& activation, Tagged function);
  void StartWalk();

  CachedMemory memory_;
  Layout layout_{};
  Heap heap_{memory_, layout_};
  LineFinder lines_;

  std::array<MachineFrame, 2048> frames_{};
  std::size_t frame_count_ = 0;
  // All interpreted frames return to one address, and a search that finds nothing is the dearest.
  Address pc_without_code_ = 0;
  CompiledCode last_code_;
  std::array<char, 256> function_name_{};
  std::array<char, 2048> file_name_{};
};

}  // namespace loopwatch::v8
