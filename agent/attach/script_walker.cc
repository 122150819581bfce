#include "agent/attach/script_walker.h"

#include <algorithm>
#include <cstring>
#include <mutex>

#include "agent/base/clock.h"
#include "agent/stack/unwinder.h"

namespace loopwatch::attach {
namespace {

// The DWARF numbers of r12 and r9.
constexpr std::size_t kBytecodeRegister = 12;
constexpr std::size_t kBytecodeOffsetRegister = 9;

// Node's call frame information is 3 MiB, so all processes share it. They unwind one at a time.
struct SharedModules {
  std::mutex mutex;
  stack::SharedFiles<stack::Module> files;
};

SharedModules& ModulesOfAllProcesses() {
  static SharedModules modules;
  return modules;
}

stack::Unwound UnwindInTurn(stack::AddressSpace& space, const MachineState& machine) {
  const std::lock_guard lock(ModulesOfAllProcesses().mutex);
  return stack::Unwind(space, machine);
}

bool KeepIfComplete(v8::WalkResult result, v8::SampleFrames& frames) {
  if (result != v8::WalkResult::kComplete) frames.Clear();
  return result == v8::WalkResult::kComplete;
}

}  // namespace

bool ScriptWalker::Overlay::Read(Address address, void* destination, std::size_t size) {
  if (machine == nullptr) return target_.Read(address, destination, size);
  const Address begin = std::max(address, machine->stack_address);
  const Address end = std::min(address + size, machine->stack_address + machine->stack.size());
  const std::size_t copied = begin < end ? end - begin : 0;
  if (copied < size && !target_.Read(address, destination, size)) return false;
  if (copied > 0) {
    std::memcpy(static_cast<std::byte*>(destination) + (begin - address),
                machine->stack.data() + (begin - machine->stack_address), copied);
  }
  return true;
}

std::unique_ptr<ScriptWalker> ScriptWalker::Create(Target& target, Program& program) {
  std::unique_ptr<ScriptWalker> walker(new ScriptWalker(target));
  return walker->decoder_.Initialize(program) ? std::move(walker) : nullptr;
}

ScriptWalker::ScriptWalker(Target& target)
    : memory_(target), space_(target.directory(), ModulesOfAllProcesses().files) {}

bool ScriptWalker::WalkInNativeCall(Address isolate, v8::SampleFrames& frames) {
  frames.Clear();
  return KeepIfComplete(decoder_.WalkFromExitFrame(isolate, frames), frames);
}

bool ScriptWalker::WalkFrom(const MachineState& machine, v8::SampleFrames& frames) {
  frames.Clear();
  space_.Refresh(Now(), machine.pc);
  const stack::Unwound native = UnwindInTurn(space_, machine);
  const stack::NativeFrame& frame = native.frames.back();
  const std::optional<Address> fp = frame.registers[stack::kFramePointerRegister];
  if (!native.left_native_code || !fp) return false;

  memory_.machine = &machine;
  const v8::WalkResult result =
      frame.is_return_address
          ? decoder_.WalkFromCaller(frame.pc, *fp, frames)
          : decoder_.WalkFromRegisters(
                {machine.pc, machine.stack_address, *fp, machine.registers[kBytecodeRegister],
                 machine.registers[kBytecodeOffsetRegister]},
                frames);
  memory_.machine = nullptr;
  return KeepIfComplete(result, frames);
}

}  // namespace loopwatch::attach
