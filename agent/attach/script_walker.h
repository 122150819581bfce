#pragma once

#include <cstddef>
#include <memory>

#include "agent/attach/program.h"
#include "agent/attach/target.h"
#include "agent/model/raw_sample.h"
#include "agent/stack/address_space.h"
#include "probes/v8/decoder.h"
#include "probes/v8/sample_frames.h"

namespace loopwatch::attach {

// Reads the JavaScript stacks of one process's threads. For one thread of the agent.
class ScriptWalker {
 public:
  // Null for a V8 that the decoder does not know.
  static std::unique_ptr<ScriptWalker> Create(Target& target, Program& program);

  // Both replace what `frames` holds, and leave it empty if they return false. The first works
  // only while the thread is in a native call, a collection or a system call.
  bool WalkInNativeCall(Address isolate, v8::SampleFrames& frames);
  bool WalkFrom(const MachineState& machine, v8::SampleFrames& frames);

  [[nodiscard]] const v8::Release& release() const { return decoder_.layout().release; }

 private:
  // The process as it is now, but for a stack as it was when it was copied.
  class Overlay final : public v8::Memory {
   public:
    explicit Overlay(Target& target) : target_(target) {}
    bool Read(Address address, void* destination, std::size_t size) override;

    const MachineState* machine = nullptr;

   private:
    Target& target_;
  };

  explicit ScriptWalker(Target& target);

  Overlay memory_;
  v8::Decoder decoder_{memory_};
  stack::AddressSpace space_;
};

}  // namespace loopwatch::attach
