#include "agent/stack/frame_search.h"

#include <dwarf.h>

#include <algorithm>
#include <string>
#include <string_view>

#include "agent/stack/call_site.h"

namespace loopwatch::stack {
namespace {

constexpr std::uint64_t kWordBytes = 8;
constexpr std::uint64_t kCallAlignment = 16;
constexpr std::uint64_t kPrologueBytes = 128;
constexpr std::uint64_t kMaxFunctionBytes = 32 << 10;
constexpr int kMaxExaminedCalls = 256;

// The bytes that the prologue pushed, with the return address.
std::uint64_t PushedBytes(const FrameRule& rule) {
  std::uint64_t deepest = kWordBytes;
  for (const auto& [number, value] : rule.saved) {
    if (value.size() == 3 && value[1].code == DW_OP_plus_uconst && value[2].code == DW_OP_deref) {
      deepest = std::max(deepest, -value[1].first);
    }
  }
  return deepest;
}

// The running total after each `sub rsp, N`. Later ones may belong to a call, not to the frame.
std::vector<std::uint64_t> ReservedBytes(std::string_view prologue) {
  std::vector<std::uint64_t> totals;
  std::uint64_t total = 0;
  for (; prologue.size() >= 4; prologue.remove_prefix(1)) {
    if (prologue.starts_with("\x48\x83\xec")) {
      totals.push_back(total += static_cast<std::uint8_t>(prologue[3]));
    } else if (prologue.starts_with("\x48\x81\xec")) {
      totals.push_back(total += OperandAt(prologue.substr(3)));
    } else if (prologue.starts_with("\x48\x83\xc4\x80")) {  // add rsp, -128
      totals.push_back(total += 128);
    }
  }
  if (totals.empty()) totals.push_back(0);
  return totals;
}

// Whether the code has `sub rsp, REGISTER`, `mov rsp, REGISTER` or `and rsp, N`, as for alloca.
bool HasVariableFrame(std::string_view code) {
  for (; code.size() >= 3; code.remove_prefix(1)) {
    if (code.starts_with("\x48\x83\xe4")) return true;
    const bool is_wide = code[0] == '\x48' || code[0] == '\x4c';
    const bool sets_stack_pointer = (code[1] == '\x29' || code[1] == '\x89') &&
                                    (static_cast<std::uint8_t>(code[2]) & 0xc7) == 0xc4;
    const bool is_epilogue = code.starts_with("\x48\x89\xec");  // mov rsp, rbp
    if (is_wide && sets_stack_pointer && !is_epilogue) return true;
  }
  return false;
}

}  // namespace

std::optional<std::uint64_t> SearchFrameAddress(AddressSpace& space, const MachineState& machine,
                                                const NativeFrame& frame, const FrameRule& rule) {
  const auto code = space.Locate(frame.Instruction());
  const auto stack_pointer = frame.registers[kStackPointerRegister];
  const bool is_register_plus_offset =
      rule.frame_address.size() == 1 && rule.frame_address[0].code == DW_OP_bregx;
  if (!code || code->module->elf().header().e_machine != EM_X86_64 || !stack_pointer ||
      !is_register_plus_offset) {
    return std::nullopt;
  }
  const auto start = code->module->FunctionStart(code->address);
  if (!start) return std::nullopt;
  const std::uint64_t function = frame.Instruction() - (code->address - *start);

  const std::string passed =
      CodeAt(space, function, std::min(kMaxFunctionBytes, code->address - *start));
  std::vector<std::uint64_t> predicted =
      ReservedBytes(std::string_view(passed).substr(0, kPrologueBytes));
  for (std::uint64_t& address : predicted) {
    address = (address + *stack_pointer + PushedBytes(rule) + kCallAlignment - 1) & -kCallAlignment;
  }

  const std::uint64_t lowest = predicted.front();
  if (HasVariableFrame(passed)) predicted.clear();

  int examined = 0;
  for (std::uint64_t address = lowest; examined < kMaxExaminedCalls; address += kCallAlignment) {
    const auto return_address = ReadStackWord(machine, address - kWordBytes);
    if (!return_address) break;
    const auto call = CallBefore(space, *return_address);
    if (!call) continue;
    ++examined;
    if (std::ranges::count(predicted, address) > 0 || call->target == function) return address;
  }
  return std::nullopt;
}

}  // namespace loopwatch::stack
