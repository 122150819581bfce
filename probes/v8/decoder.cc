#include "probes/v8/decoder.h"

#include "probes/v8/function_name.h"
#include "probes/v8/heap_string.h"
#include "probes/v8/maglev_calls.h"

namespace loopwatch::v8 {
namespace {

// Slots of a frame, from its frame pointer.
constexpr int kFrameReturnAddress = 8;
constexpr int kFrameContextOrMarker = -8;
constexpr int kFrameFunction = -16;
constexpr int kFrameBytecode = -32;
constexpr int kFrameBytecodeOffset = -40;
constexpr int kEntryFrameOuterExitFrame = -64;

// A frame with no context holds twice the number of its type instead.
constexpr Tagged kEntryMarker = 2;
constexpr Tagged kConstructEntryMarker = 4;
constexpr Tagged kMaxMarker = 128;

constexpr int kMaxMachineFrames = 8192;
constexpr int kMaxPushedWords = 16;

constexpr int kScriptName = 16;
constexpr int kScriptLineOffset = 24;
constexpr int kScriptColumnOffset = 32;
constexpr int kScriptSourceUrl = 112;
constexpr int kScriptSourceMapUrl = 120;

// A direct call, or one through a register or memory.
bool FollowsCall(Memory& memory, Address address) {
  std::array<std::uint8_t, 8> before{};
  if (!memory.Read(address - before.size(), before.data(), before.size())) return false;
  const auto is_indirect = [&before](std::size_t length) {
    return before[8 - length] == 0xff && (before[9 - length] & 0x38) == 0x10;
  };
  return before[3] == 0xe8 || is_indirect(2) || is_indirect(3) || is_indirect(6);
}

// Code compiled with an offset, such as a script inside a page, counts from there.
LineAndColumn Shift(LineAndColumn place, std::int64_t lines, std::int64_t columns) {
  const std::int64_t line = place.line + lines;
  const std::int64_t column = place.column + (place.line == 1 ? columns : 0);
  if (place.line == 0 || line < 1) return {};
  return {static_cast<std::uint32_t>(line), column < 1 ? 0 : static_cast<std::uint32_t>(column)};
}

}  // namespace

bool Decoder::Initialize(Symbols& symbols) {
  const std::optional<Layout> layout = ReadLayout(symbols, memory_);
  if (layout) layout_ = *layout;
  return layout.has_value();
}

WalkResult Decoder::WalkFromExitFrame(Address isolate, FrameSink& sink) {
  StartWalk();
  if (memory_.Load<Address>(Offset(isolate, layout_.release.isolate_self)) != isolate) {
    return WalkResult::kInconsistent;
  }
  const Cursor exit_frame = ExitFrameOf(isolate);
  if (exit_frame.fp == 0) return WalkResult::kInScript;
  if (!CopyFrames(exit_frame)) return WalkResult::kInconsistent;
  memory_.Forget();
  if (ExitFrameOf(isolate) != exit_frame || !FramesAreUnchanged(exit_frame)) {
    return WalkResult::kInconsistent;
  }
  return DescribeFrames(sink);
}

WalkResult Decoder::WalkFromRegisters(const Registers& registers, FrameSink& sink) {
  StartWalk();
  const Cursor innermost = {registers.pc + 1, registers.fp};
  const Cursor caller = {memory_.Load<Address>(Offset(registers.fp, kFrameReturnAddress)),
                         memory_.Load<Address>(registers.fp)};
  // The slots of a frame that is only half built hold what an earlier call left there.
  const bool has_context =
      IsObject(memory_.Load<Tagged>(Offset(registers.fp, kFrameContextOrMarker)));
  const bool built =
      registers.sp <= Offset(registers.fp, has_context ? kFrameFunction : kFrameContextOrMarker);
  if (!CopyFrames(built ? innermost : caller)) return WalkResult::kInconsistent;
  if (frame_count_ > 0 && frames_[0].pc == registers.pc) {
    CorrectInnermostFrame(registers);
  } else if (frame_count_ > 0 && frames_[0].pc == caller.return_address - 1 &&
             CodeAt(frames_[0].pc).object == 0) {
    // The handler of a bytecode may build a frame long before it stores the offset, if it ever
    // does.
    TakeOffsetFromRegisters(registers);
  }
  return DescribeFrames(sink);
}

WalkResult Decoder::WalkFromCaller(Address return_address, Address fp, FrameSink& sink) {
  StartWalk();
  return CopyFrames({return_address, fp}) ? DescribeFrames(sink) : WalkResult::kInconsistent;
}

void Decoder::StartWalk() {
  memory_.Forget();
  frame_count_ = 0;
  pc_without_code_ = 0;
  last_code_ = {};
}

// Optimised code and built-ins call some C functions with no exit frame, and leave a note instead.
Decoder::Cursor Decoder::ExitFrameOf(Address isolate) {
  const Release& release = layout_.release;
  const auto exit_fp = memory_.Load<Address>(Offset(isolate, release.exit_frame_fp));
  const auto fast_fp = memory_.Load<Address>(Offset(isolate, release.fast_call_fp));
  if (fast_fp == 0 || (exit_fp != 0 && exit_fp < fast_fp)) return {0, exit_fp};
  return {memory_.Load<Address>(Offset(isolate, release.fast_call_pc)), fast_fp};
}

template <typename Visit>
bool Decoder::VisitFrames(Cursor cursor, Visit visit) {
  const auto slot = [&](int offset) { return memory_.Load<Tagged>(Offset(cursor.fp, offset)); };
  std::size_t visited = 0;
  for (int i = 0; i < kMaxMachineFrames && visited < frames_.size(); ++i) {
    const Tagged marker = slot(kFrameContextOrMarker);
    Cursor caller = {slot(kFrameReturnAddress), slot(0)};
    if (marker == kEntryMarker || marker == kConstructEntryMarker) {
      // Native code called JavaScript here. Its frames need not keep a frame pointer.
      caller = {0, slot(kEntryFrameOuterExitFrame)};
      if (caller.fp == 0) return true;
    } else if (IsObject(marker)) {
      const MachineFrame frame = {cursor.return_address - 1, slot(kFrameFunction),
                                  slot(kFrameBytecode), slot(kFrameBytecodeOffset)};
      if (!visit(frame, visited++)) return false;
    } else if (marker == 0 || marker > kMaxMarker) {
      return false;
    }
    if (caller.fp <= cursor.fp) return false;
    cursor = caller;
  }
  return true;
}

bool Decoder::CopyFrames(Cursor cursor) {
  return VisitFrames(cursor, [this](const MachineFrame& frame, std::size_t index) {
    frames_[index] = frame;
    frame_count_ = index + 1;
    return true;
  });
}

bool Decoder::FramesAreUnchanged(Cursor cursor) {
  std::size_t count = 0;
  const bool same = VisitFrames(cursor, [&](const MachineFrame& frame, std::size_t index) {
    count = index + 1;
    return frame == frames_[index];
  });
  return same && count == frame_count_;
}

// The pc may lie outside the innermost frame's own code: in the interpreter, in a built-in that
// builds no frame, or in a callee that has yet to build its frame or has left it.
void Decoder::CorrectInnermostFrame(const Registers& registers) {
  MachineFrame& frame = frames_[0];
  if (BelongsTo(CodeAt(frame.pc), frame)) return;
  if (const Address return_address = FindReturnIntoInnermostFrame(registers); return_address != 0) {
    frame.pc = return_address - 1;
    return;
  }
  if (CodeAt(frame.pc).object != 0) frame.bytecode = 0;
  TakeOffsetFromRegisters(registers);
}

void Decoder::TakeOffsetFromRegisters(const Registers& registers) {
  MachineFrame& frame = frames_[0];
  frame.pc = 0;
  frame.bytecode_offset = registers.bytecode_offset << 32;
  if (registers.bytecode != frame.bytecode || registers.bytecode_offset >> 31 != 0)
    frame.bytecode = 0;
}

Address Decoder::FindReturnIntoInnermostFrame(const Registers& registers) {
  Address slot = registers.sp;
  for (int i = 0; i < kMaxPushedWords && slot < registers.fp; ++i, slot += kWordBytes) {
    const auto word = memory_.Load<Address>(slot);
    if (!FollowsCall(memory_, word)) continue;
    // The first return address settles it: anything further up is left over from earlier calls.
    return BelongsTo(CodeAt(word - 1), frames_[0]) ? word : 0;
  }
  return 0;
}

const CompiledCode& Decoder::CodeAt(Address pc) {
  if (last_code_.Contains(pc)) return last_code_;
  last_code_ = pc == 0 || pc == pc_without_code_ ? CompiledCode{} : FindCompiledCode(heap_, pc);
  if (last_code_.object == 0 && pc != 0) pc_without_code_ = pc;
  return last_code_;
}

bool Decoder::BelongsTo(const CompiledCode& code, const MachineFrame& frame) {
  if (code.object == 0) return false;
  const Tagged origin = code.Origin(heap_);
  if (heap_.AsBytecode(origin) != 0) return origin == frame.bytecode;
  const Tagged shared_info = OptimizedFunction(heap_, origin);
  return shared_info != 0 && shared_info == heap_.SharedInfoOf(frame.function);
}

WalkResult Decoder::DescribeFrames(FrameSink& sink) {
  for (const MachineFrame& frame : std::span(frames_.data(), frame_count_)) {
    const Tagged shared_info = heap_.SharedInfoOf(frame.function);
    if (shared_info == 0) return WalkResult::kInconsistent;
    if (heap_.ScriptOf(shared_info) == 0) continue;
    Activations activations = ActivationsOf(frame, shared_info);
    if (activations.entries().empty()) activations.Add({shared_info, kNoPosition});
    for (const Activation& activation : activations.entries()) {
      if (heap_.ScriptOf(activation.shared_info) == 0) continue;
      const bool inlined = &activation != &activations.entries().back();
      if (!sink.Add(Describe(activation, inlined ? 0 : frame.function)))
        return WalkResult::kComplete;
    }
  }
  return WalkResult::kComplete;
}

Activations Decoder::ActivationsOf(const MachineFrame& frame, Tagged shared_info) {
  const CompiledCode& code = CodeAt(frame.pc);
  Activations activations;
  if (code.object == 0) {
    if (heap_.AsBytecode(frame.bytecode) == 0 || !IsSmallInteger(frame.bytecode_offset)) return {};
    // The interpreter counts from the array's tagged pointer.
    const std::int64_t offset =
        std::int64_t{SmallInteger(frame.bytecode_offset)} + 1 - layout_.bytecode_data;
    activations.Add({shared_info, BytecodePosition(heap_, frame.bytecode, offset)});
  } else if (!BelongsTo(code, frame)) {
    return {};
  } else if (heap_.AsBytecode(code.Origin(heap_)) != 0) {
    activations.Add({shared_info, BaselinePosition(heap_, code, frame.pc)});
  } else {
    activations = MaglevCallPositions(heap_, code, frame.pc + 1);
    if (activations.entries().empty()) activations = OptimizedPositions(heap_, code, frame.pc);
  }
  return activations;
}

Frame Decoder::Describe(const Activation& activation, Tagged function) {
  const Tagged script = heap_.ScriptOf(activation.shared_info);
  LineAndColumn place = lines_.Find(heap_, script, activation.position);
  std::string_view file = ReadString(heap_, heap_.Field(script, kScriptSourceUrl), file_name_);
  if (file.empty()) {
    file = ReadString(heap_, heap_.Field(script, kScriptName), file_name_);
    place = Shift(place, heap_.IntegerField(script, kScriptLineOffset),
                  heap_.IntegerField(script, kScriptColumnOffset));
  }
  return {ReadFunctionName(heap_, function, activation.shared_info, function_name_), file,
          place.line, place.column,
          LocateInlineMap(heap_, heap_.Field(script, kScriptSourceMapUrl),
                          heap_.Field(script, kScriptSource))};
}

}  // namespace loopwatch::v8
