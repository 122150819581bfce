#pragma once

#include <cstdint>
#include <optional>

#include "agent/model/raw_sample.h"
#include "agent/stack/address_space.h"
#include "agent/stack/frame_rule.h"
#include "agent/stack/unwinder.h"

namespace loopwatch::stack {

// Finds the caller's stack pointer when `rule` computes it from a frame pointer that we do not
// have: the kernel shows only the stack pointer and program counter of a sleeping thread.
//
// A stack is littered with return addresses of calls long over, so a slot is believed only if its
// call leads to this very function, or if the function's frame has a fixed size that puts the
// return address exactly there. x86-64 only.
std::optional<std::uint64_t> SearchFrameAddress(AddressSpace& space, const MachineState& machine,
                                                const NativeFrame& frame, const FrameRule& rule);

}  // namespace loopwatch::stack
