#include "agent/attach/attached_loop.h"

#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "agent/model/settings.h"
#include "probes/core/clock.h"
#include "probes/core/hello_sender.h"
#include "probes/core/record_memory.h"

namespace loopwatch::attach {
namespace {

// In a chain of tiny jobs, many samples fall between two of them.
constexpr int kTriesForOwnCode = 6;
constexpr int kTriesWithoutRegisters = 32;

}  // namespace

std::shared_ptr<AttachedLoop> AttachedLoop::Register(Tools tools,
                                                     std::unique_ptr<LoopSource> source,
                                                     Address libuv_loop, const abi::Hello& hello,
                                                     UniqueFd& agent_end) {
  const UniqueFd memory(probe::CreateRecordMemory());
  if (!memory) return nullptr;
  void* const address =
      mmap(nullptr, sizeof(abi::LoopRecord), PROT_READ | PROT_WRITE, MAP_SHARED, memory.get(), 0);
  if (address == MAP_FAILED) return nullptr;
  collect::MappedRecord record(static_cast<abi::LoopRecord*>(address));
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends.data()) != 0) {
    return nullptr;
  }
  UniqueFd connection(ends[0]);
  agent_end = UniqueFd(ends[1]);

  const std::optional<Progress> first = source->Look(Settings().threshold);
  errno = ESRCH;
  if (!first) return nullptr;
  std::shared_ptr<AttachedLoop> loop(
      new AttachedLoop(tools, std::move(source), libuv_loop, std::move(record), *first));
  loop->connection_ = std::move(connection);
  const bool sent =
      probe::SendHello(loop->connection(), hello, memory.get(), tools.target.directory()->fd());
  return sent ? loop : nullptr;
}

AttachedLoop::AttachedLoop(Tools tools, std::unique_ptr<LoopSource> source, Address libuv_loop,
                           collect::MappedRecord record, const Progress& first)
    : tools_(tools),
      libuv_loop_(libuv_loop),
      record_(std::move(record)),
      source_(std::move(source)),
      writer_(*record_, source_->tid(), first) {}

std::optional<Instant> AttachedLoop::Look(double jitter) {
  const std::lock_guard lock(mutex_);
  if (ended_) return std::nullopt;
  const std::optional<Progress> progress = source_->Look(writer_.threshold());
  if (!progress) {
    Close();
    return std::nullopt;
  }
  const bool is_news = writer_.Apply(*progress, source_->tid());
  if (progress->continued && environment_ && environment_->IsCollectingGarbage()) {
    writer_.CountCollection();
  }
  if (is_news) collect::RingDoorbell(connection());
  return progress->at + TimeToNextLook(writer_.span_age(), writer_.threshold(), jitter);
}

void AttachedLoop::Close() {
  if (!tools_.target.IsGone()) record_->pulse.closed.store(1, std::memory_order_release);
  ended_ = true;
  shutdown(connection(), SHUT_RDWR);
}

void AttachedLoop::FindEnvironment() {
  if (tools_.walker == nullptr || environment_) return;
  const auto found = NodeEnvironment::Find(tools_.target, tools_.walker->release(), libuv_loop_);
  // A loop that has polled has been set up, so what is not there now never will be.
  if (!found && record_->pulse.startup_end_ns == 0) return;
  if (!found || !found->HasJobQueues()) ReportMissing(abi::kMissingQueueCounters);
  if (!found) {
    ReportMissing(abi::kMissingGcTime);
    ReportMissing(abi::kMissingNativeCallStacks);
  }
  const std::lock_guard lock(mutex_);
  environment_ = found;
}

void AttachedLoop::Answer() {
  std::array<char, 8> bell{};
  ssize_t size = 0;
  do {
    size = recv(connection(), bell.data(), bell.size(), 0);
  } while (size > 0);
  if (size == 0 || errno != EAGAIN) ended_ = true;

  // A thread that is back at its short turns must not be stopped.
  if (tools_.registers.route() == RegisterSource::Route::kPtrace) Look(0);
  const probe::SampleRequest request = probe::OpenSampleRequest(*record_);
  if (!request || ended_) return;
  FindEnvironment();
  probe::SampleWriter writer(*record_, request, probe::NowNs());
  if (tools_.walker != nullptr) {
    SampleScript(writer, request.span_ns);
  } else {
    SampleMachine(writer);
  }
  if (tools_.registers.route() == RegisterSource::Route::kNone) {
    ReportMissing(abi::kMissingCpuSamples);
  }
  // If the span has ended meanwhile, this makes the writer discard the sample.
  Look(0);
}

void AttachedLoop::SampleScript(probe::SampleWriter& writer, std::uint64_t span_ns) {
  if (std::exchange(jobs_span_ns_, span_ns) != span_ns) jobs_ = {};
  if (const auto jobs = environment_ ? environment_->ReadJobs() : std::nullopt) {
    writer.SetQueueState(jobs_.Add(*jobs));
  }
  if (environment_ && !environment_->RunsScript()) {
    SampleMachine(writer);
    return;
  }

  const RegisterSource::Route route = tools_.registers.route();
  int tries = route == RegisterSource::Route::kPtrace ? 1 : kTriesForOwnCode;
  if (route == RegisterSource::Route::kNone) tries = kTriesWithoutRegisters;
  v8::SampleFrames frames(writer);
  for (int i = 0; i < tries && !frames.has_own_code(); ++i) {
    if (environment_ && tools_.walker->WalkInNativeCall(environment_->isolate(), frames)) continue;
    if (route == RegisterSource::Route::kNone && i > 0) continue;
    const std::optional<MachineState> machine = tools_.registers.Capture(tid());
    if (machine) {
      tools_.walker->WalkFrom(*machine, frames);
    } else if (route != RegisterSource::Route::kNone) {
      break;
    }
  }
}

// The agent itself copies the stack of a native thread that sleeps.
void AttachedLoop::SampleMachine(probe::SampleWriter& writer) {
  const std::optional<MachineState> machine = tools_.registers.Capture(tid());
  if (!machine) return;
  abi::Sample& sample = writer.sample();
  sample.pc = machine->pc;
  sample.registers = machine->registers;
  sample.known_registers = machine->known_registers;
  sample.stack_address = machine->stack_address;
  sample.stack_size = static_cast<std::uint32_t>(std::min(machine->stack.size(), abi::kStackBytes));
  std::copy_n(machine->stack.begin(), sample.stack_size, sample.stack.begin());
}

void AttachedLoop::AddClaims(Claims& claims) {
  const std::lock_guard lock(mutex_);
  claims.threads.insert(source_->tid());
  claims.descriptors.insert(source_->descriptor());
}

void AttachedLoop::ReportMissing(abi::Missing what) const {
  probe::Recorder(record_.get()).ReportMissing(what);
}

}  // namespace loopwatch::attach
