#include "agent/attach/perf_events.h"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cstring>
#include <utility>

namespace loopwatch::attach {
namespace {

#if defined(__aarch64__)
// x0 to x30 and sp, then pc.
constexpr std::uint64_t kSampledRegisters = (std::uint64_t{1} << 33) - 1;
constexpr std::size_t kSampledPc = 32;
constexpr std::size_t DwarfNumberOf(std::size_t sampled) { return sampled; }
constexpr std::uint64_t kBreakpointLength = 4;
#else
// ax, bx, cx, dx, si, di, bp, sp, ip, then r8 to r15.
constexpr std::uint64_t kSampledRegisters = 0xff01ff;
constexpr std::size_t kSampledPc = 8;
constexpr std::size_t DwarfNumberOf(std::size_t sampled) {
  constexpr std::array<std::size_t, 8> kFirst = {0, 3, 2, 1, 4, 5, 6, 7};
  return sampled < kFirst.size() ? kFirst[sampled] : sampled - 1;
}
constexpr std::uint64_t kBreakpointLength = sizeof(long);
#endif

constexpr std::size_t kRingBytes = std::size_t{64} << 10;
constexpr std::uint32_t kSampledStackBytes = 62 << 10;
constexpr std::uint64_t kSampleAfterNs = 50'000;
constexpr unsigned kQuestionsPerFullRead = 32;

// What follows the header of a sample.
struct SampleBody {
  std::uint64_t abi;
  std::array<std::uint64_t, std::popcount(kSampledRegisters)> registers;
  std::uint64_t stack_capacity;
  std::array<std::byte, kSampledStackBytes> stack;
  std::uint64_t stack_size;
};

// Limited to user mode, which is what an unprivileged process may ask for.
UniqueFd OpenPerfEvent(perf_event_attr attributes, std::uint32_t tid) {
  attributes.size = sizeof(attributes);
  attributes.disabled = 1;
  attributes.exclude_kernel = 1;
  attributes.exclude_hv = 1;
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

// Checked after opening an event, since the id may have passed to a thread of another process.
bool IsStillOwnThread(const Target& target, std::uint32_t tid) {
  if (target.HasThread(tid)) return true;
  errno = ESRCH;
  return false;
}

perf_event_attr BreakpointAt(Address site) {
  perf_event_attr attributes{.type = PERF_TYPE_BREAKPOINT};
  attributes.sample_period = 1;
  attributes.bp_type = HW_BREAKPOINT_X;
  attributes.bp_addr = site;
  attributes.bp_len = kBreakpointLength;
  return attributes;
}

bool IsUntouched(const UniqueFd& breakpoint) {
  std::uint64_t hits = 0;
  return read(breakpoint.get(), &hits, sizeof(hits)) == sizeof(hits) && hits == 0;
}

// A hypervisor may accept breakpoints and never fire them, which would make every busy loop stuck.
bool BreakpointsAreDead() {
  void (*volatile const site)() = [] {};
  const UniqueFd event = OpenPerfEvent(BreakpointAt(reinterpret_cast<Address>(site)), 0);
  if (!event || ioctl(event.get(), PERF_EVENT_IOC_REFRESH, 1) != 0) return false;
  site();
  return IsUntouched(event);
}

MachineState MachineStateOf(const SampleBody& body) {
  MachineState state;
  for (std::size_t i = 0; i < body.registers.size(); ++i) {
    if (i == kSampledPc) continue;
    state.registers[DwarfNumberOf(i)] = body.registers[i];
    state.known_registers |= std::uint64_t{1} << DwarfNumberOf(i);
  }
  state.pc = body.registers[kSampledPc];
  state.stack_address = state.registers[kStackPointerRegister];
  state.stack.assign(body.stack.data(),
                     body.stack.data() + std::min<std::size_t>(body.stack_size, body.stack.size()));
  return state;
}

}  // namespace

UniqueFd OpenIdlePerfEvent() {
  return OpenPerfEvent({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, 0);
}

std::optional<Tripwire> Tripwire::Open(const Target& target, std::uint32_t tid,
                                       std::span<const Address> sites) {
  static const bool are_dead = BreakpointsAreDead();
  errno = EOPNOTSUPP;
  if (are_dead || sites.empty() || sites.size() > kMaxSites) return std::nullopt;
  Tripwire wire(tid);
  for (const Address site : sites) {
    if (!wire.Arm(wire.breakpoints_.emplace_back(Breakpoint{site}))) return std::nullopt;
  }
  if (!IsStillOwnThread(target, tid)) return std::nullopt;
  return wire;
}

// Always a new event: some kernels never count a spent breakpoint again, although it is refreshed.
bool Tripwire::Arm(Breakpoint& breakpoint) const {
  // The old one first gives back its debug register.
  breakpoint.event = UniqueFd();
  UniqueFd event = OpenPerfEvent(BreakpointAt(breakpoint.site), tid_);
  if (!event || ioctl(event.get(), PERF_EVENT_IOC_REFRESH, 1) != 0) return false;
  breakpoint.event = std::move(event);
  return true;
}

bool Tripwire::RearmIfFired(Breakpoint& breakpoint) const {
  breakpoint.had_fired = !IsUntouched(breakpoint.event);
  if (breakpoint.had_fired) Arm(breakpoint);
  return breakpoint.had_fired;
}

// Reading an untouched breakpoint interrupts the thread's CPU, so those that the loop does not use
// are read only if the others are quiet, and now and then: one that stayed spent would hide the
// start of a stall.
bool Tripwire::StayedQuiet() {
  const bool reads_all = questions_++ % kQuestionsPerFullRead == 0;
  const auto unused = std::partition(breakpoints_.begin(), breakpoints_.end(),
                                     [](const Breakpoint& x) { return x.had_fired; });
  bool fired = false;
  for (Breakpoint& used : std::span(breakpoints_.begin(), unused)) {
    fired = RearmIfFired(used) || fired;
  }
  if (fired && !reads_all) return false;
  for (Breakpoint& other : std::span(unused, breakpoints_.end()))
    fired = RearmIfFired(other) || fired;
  return !fired;
}

std::unique_ptr<PerfSampler> PerfSampler::Open(const Target& target, std::uint32_t tid) {
  perf_event_attr attributes{.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  attributes.sample_period = kSampleAfterNs;
  attributes.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attributes.sample_regs_user = kSampledRegisters;
  attributes.sample_stack_user = kSampledStackBytes;
  attributes.wakeup_events = 1;
  UniqueFd event = OpenPerfEvent(attributes, tid);
  if (!event || !IsStillOwnThread(target, tid)) return nullptr;
  const std::size_t size = static_cast<std::size_t>(getpagesize()) + kRingBytes;
  void* const ring = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, event.get(), 0);
  if (ring == MAP_FAILED) return nullptr;
  return std::unique_ptr<PerfSampler>(
      new PerfSampler(std::move(event), {static_cast<std::byte*>(ring), size}));
}

PerfSampler::PerfSampler(UniqueFd event, std::span<std::byte> ring)
    : event_(std::move(event)), ring_(ring) {}

PerfSampler::~PerfSampler() { munmap(ring_.data(), ring_.size()); }

std::optional<MachineState> PerfSampler::Take(Duration patience) {
  pollfd ready{event_.get(), POLLIN};
  // Takes back the wake-up of a sample that came just as the last call gave up.
  poll(&ready, 1, 0);
  const int started = shot_left_ ? ioctl(event_.get(), PERF_EVENT_IOC_ENABLE, 0)
                                 : ioctl(event_.get(), PERF_EVENT_IOC_REFRESH, 1);
  if (started != 0) return std::nullopt;
  poll(&ready, 1, static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(patience).count()));
  ioctl(event_.get(), PERF_EVENT_IOC_DISABLE, 0);
  shot_left_ = true;
  return TakeFromRing();
}

std::optional<MachineState> PerfSampler::TakeFromRing() {
  auto& control = *reinterpret_cast<perf_event_mmap_page*>(ring_.data());
  const std::span<const std::byte> data = ring_.last(kRingBytes);
  const auto copy = [data](std::uint64_t position, void* into, std::size_t size) {
    const std::size_t start = position % data.size();
    const std::size_t first = std::min(size, data.size() - start);
    std::memcpy(into, data.data() + start, first);
    std::memcpy(static_cast<std::byte*>(into) + first, data.data(), size - first);
  };

  const auto head = std::atomic_ref(control.data_head).load(std::memory_order_acquire);
  std::optional<MachineState> state;
  perf_event_header header{};
  for (auto position = control.data_tail; position < head; position += header.size) {
    copy(position, &header, sizeof(header));
    if (header.size < sizeof(header)) break;
    if (header.type != PERF_RECORD_SAMPLE) continue;
    shot_left_ = false;
    if (header.size != sizeof(header) + sizeof(SampleBody)) continue;
    const auto body = std::make_unique_for_overwrite<SampleBody>();
    copy(position + sizeof(header), body.get(), sizeof(SampleBody));
    if (body->abi == PERF_SAMPLE_REGS_ABI_64) state = MachineStateOf(*body);
  }
  std::atomic_ref(control.data_tail).store(head, std::memory_order_release);
  return state;
}

}  // namespace loopwatch::attach
