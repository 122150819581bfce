#include "probes/core/machine_sample.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>

#include "probes/core/clock.h"
#include "probes/core/record_memory.h"
#include "probes/core/recorder.h"
#include "probes/core/sample_writer.h"
#include "probes/core/thread_id.h"

namespace loopwatch::probe {
namespace {

// Functions keep saved registers, and even their frame's address, below the stack pointer.
#if defined(__x86_64__)
constexpr std::uint64_t kRedZoneBytes = 128;
#else
constexpr std::uint64_t kRedZoneBytes = 0;
#endif

void CopyRegisters(const mcontext_t& machine, abi::Sample& sample) {
#if defined(__x86_64__)
  constexpr std::array<int, 17> kByDwarfNumber = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  constexpr std::size_t kKnown = kByDwarfNumber.size();
  for (std::size_t i = 0; i < kKnown; ++i) {
    sample.registers[i] = static_cast<std::uint64_t>(machine.gregs[kByDwarfNumber[i]]);
  }
  sample.pc = static_cast<std::uint64_t>(machine.gregs[REG_RIP]);
  sample.stack_address = static_cast<std::uint64_t>(machine.gregs[REG_RSP]);
#elif defined(__aarch64__)
  constexpr std::size_t kKnown = 32;
  for (std::size_t i = 0; i + 1 < kKnown; ++i) sample.registers[i] = machine.regs[i];
  sample.registers[kKnown - 1] = machine.sp;
  sample.pc = machine.pc;
  sample.stack_address = machine.sp;
#endif
  sample.known_registers = (std::uint64_t{1} << kKnown) - 1;
}

// For where process_vm_readv is refused, as by some container runtimes' default seccomp profile.
// Writing to the record's file fills the same bytes, and fails as gently.
long CopyThroughFile(const AgentLink& link, std::span<const iovec> pieces) {
  constexpr long kOffset = offsetof(abi::LoopRecord, sample) + offsetof(abi::Sample, stack);
  const int fd = FileSizeLimitAllowsRecord() ? link.memory() : -1;
  long copied = 0;
  for (const iovec& piece : pieces) {
    const long size = syscall(SYS_pwrite64, fd, piece.iov_base, piece.iov_len, kOffset + copied);
    if (size != static_cast<long>(piece.iov_len)) break;
    copied += size;
  }
  return copied;
}

// Nothing says where a coroutine's stack ends, so the kernel copies, and stops at the first piece
// that it cannot read.
void CopyStack(const AgentLink& link, abi::Sample& sample, std::uint64_t from) {
  sample.stack_address = from;
  constexpr std::uint64_t kPieceBytes = 4096;
  std::array<iovec, abi::kStackBytes / kPieceBytes + 1> pieces{};
  const std::uint64_t end = sample.stack_address + abi::kStackBytes;
  std::size_t count = 0;
  for (std::uint64_t at = sample.stack_address; at < end;) {
    const std::uint64_t size = std::min(kPieceBytes - at % kPieceBytes, end - at);
    pieces[count++] = {reinterpret_cast<void*>(at), size};
    at += size;
  }
  const iovec copy{sample.stack.data(), sample.stack.size()};
  // By thread id, which works even after the main thread has exited.
  long copied = syscall(SYS_process_vm_readv, ThreadId(), &copy, 1L, pieces.data(), count, 0L);
  if (copied < 0) copied = CopyThroughFile(link, {pieces.data(), count});
  sample.stack_size = static_cast<std::uint32_t>(copied);
}

// Where threads take turns, the one that worked before may still be writing.
bool TakeSample(abi::Sample& sample) { return sample.sequence.fetch_or(1) % 2 == 0; }

}  // namespace

void AnswerWithMachineState(const AgentLink& link, const ucontext_t& context) {
  abi::LoopRecord& record = *link.recorder().record();
  const SampleRequest request = OpenSampleRequest(record);
  if (!request || record.pulse.tid.load(std::memory_order_relaxed) != ThreadId() ||
      !TakeSample(record.sample)) {
    return;
  }
  SampleWriter writer(record, request, NowNs());
  CopyRegisters(context.uc_mcontext, writer.sample());
  const std::uint64_t stack_pointer = writer.sample().stack_address;
  CopyStack(link, writer.sample(), stack_pointer - kRedZoneBytes);
  if (writer.sample().stack_size == 0) CopyStack(link, writer.sample(), stack_pointer);
  if (writer.sample().stack_size == 0) Recorder(&record).ReportMissing(abi::kMissingCpuSamples);
}

}  // namespace loopwatch::probe
