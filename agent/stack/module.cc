#include "agent/stack/module.h"

#include <algorithm>

#include "agent/stack/frame_text.h"
#include "agent/stack/function_name.h"

namespace loopwatch::stack {
namespace {

constexpr std::size_t kMaxCachedFrameBytes = 1 << 20;

}  // namespace

Module::Module(ElfFile elf, ModuleRole role, const ProcDir& process)
    : elf_(std::move(elf)),
      role_(std::move(role)),
      kind_(KindOfModule(role_.path, role_.is_program,
                         [this](std::string_view name) { return MayLinkSymbol(elf_, name); })) {
  if (elf_.Section(".debug_info") == nullptr)
    debug_file_ = FindDebugFile(process, elf_, role_.path);
  common_debug_file_ = debug_file_
                           ? FindCommonDebugFile(process, debug_file_->elf, debug_file_->path)
                           : FindCommonDebugFile(process, elf_, role_.path);
}

CallFrames& Module::call_frames() {
  return call_frames_ ? *call_frames_ : call_frames_.emplace(elf_);
}

DebugInfo* Module::debug_info() {
  if (debug_info_) return debug_info_->get();
  debug_info_.emplace();
  // The runtime is never the culprit, so its lines are not worth megabytes and a late first report.
  if (kind_ == ModuleKind::kRuntime || kind_ == ModuleKind::kProbe) return nullptr;
  // A host must never get SIGBUS, and only its running program is safe from truncation.
  const bool may_map = !role_.in_host || (role_.is_program && !debug_file_);
  *debug_info_ = DebugInfo::Load(debug_file_ ? debug_file_->elf : elf_, may_map);
  if (*debug_info_ && common_debug_file_) {
    (*debug_info_)->Supplement(DebugInfo::Load(common_debug_file_->elf, !role_.in_host));
  }
  return debug_info_->get();
}

const ElfFile& Module::symbol_file() const {
  return debug_file_ && debug_file_->elf.Section(".symtab") != nullptr ? debug_file_->elf : elf_;
}

std::optional<FrameRule> Module::RuleAt(std::uint64_t address) {
  if (auto rule = call_frames().RuleAt(address)) return rule;
  return debug_info() != nullptr ? debug_info()->RuleAt(address) : std::nullopt;
}

std::optional<std::uint64_t> Module::FunctionStart(std::uint64_t address) {
  if (const auto function = FunctionAt(address)) return function->address;
  return call_frames().FunctionStart(address);
}

std::optional<Symbol> Module::FunctionAt(std::uint64_t address) {
  if (!symbols_) symbols_.emplace(symbol_file());
  return symbols_->FunctionAt(address);
}

const Module::Landmarks& Module::landmarks() {
  if (landmarks_) return *landmarks_;
  landmarks_.emplace();
  const auto is_wanted = [](auto name) { return name == "main" || name == "__libc_start_main"; };
  for (const Symbol& symbol : FindSymbols(symbol_file(), is_wanted)) {
    (symbol.name == "main" ? landmarks_->main : landmarks_->libc_start) = symbol.address;
  }
  return *landmarks_;
}

// A static program is linked with libc last, and the code that starts it is libc's first.
bool Module::IsLinkedInLibc(std::uint64_t address) {
  if (!role_.is_program || elf_.Segment(PT_INTERP) != nullptr) return false;
  return landmarks().libc_start && address >= landmarks().libc_start;
}

// A program that was built without debug information may still hold that of a static library.
bool Module::HasOwnDebugInfo() {
  if (debug_info() == nullptr) return false;
  return !role_.is_program || !landmarks().main || debug_info()->Covers(*landmarks().main);
}

Stack Module::Describe(std::uint64_t address) {
  if (kind_ == ModuleKind::kProbe) return {};
  Stack frames = debug_info() != nullptr ? debug_info()->FramesAt(address) : Stack();
  const bool is_undescribed = frames.empty();
  if (is_undescribed) frames.emplace_back();

  // With split DWARF the line may be that of inlined code, which says nothing of the function.
  const bool line_only = frames.back().function.empty();
  const std::string symbol = FunctionAt(address).value_or(Symbol()).name;
  const bool is_cpp = symbol.starts_with("_Z");
  if (line_only || (is_cpp && frames.back().function.find("::") == std::string::npos)) {
    frames.back().function = NameOfSymbol(symbol);
  }
  const bool in_libc = !is_cpp && frames.back().file.empty() && IsLinkedInLibc(address);
  // Most stacks end in _start, which is not worth a search of all symbols.
  const bool built_apart = is_undescribed && symbol != "_start" && HasOwnDebugInfo();

  std::erase_if(frames, [](const Frame& frame) { return IsProbeFunction(frame.function); });
  for (Frame& frame : frames) {
    frame.origin = OriginOfNative({.module = in_libc ? ModuleKind::kRuntime : kind_,
                                   .function = frame.function,
                                   .file = line_only ? std::string_view() : frame.file,
                                   .has_lines = !frame.file.empty(),
                                   .built_apart = built_apart});
    frame.module = role_.path;
    frame.build_id = elf_.build_id();
    frame.offset = frame.line == 0 ? address : 0;
    CleanFrameText(frame);
  }
  return frames;
}

const Stack& Module::FramesAt(std::uint64_t address) {
  if (const auto known = frames_.find(address); known != frames_.end()) return known->second;
  if (frame_bytes_ > kMaxCachedFrameBytes) {
    frames_.clear();
    frame_bytes_ = 0;
  }
  const Stack& frames = frames_.emplace(address, Describe(address)).first->second;
  frame_bytes_ += sizeof(decltype(frames_)::value_type);
  for (const Frame& frame : frames) {
    frame_bytes_ += sizeof(frame) + frame.function.size() + frame.file.size() + frame.module.size();
  }
  return frames;
}

std::size_t Module::MemoryBytes() const {
  return frame_bytes_ + (call_frames_ ? call_frames_->MemoryBytes() : 0) +
         (symbols_ ? symbols_->MemoryBytes() : 0) +
         (debug_info_ && *debug_info_ ? (*debug_info_)->MemoryBytes() : 0);
}

}  // namespace loopwatch::stack
