#include "agent/attach/libuv_layout.h"

#include <uv.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

namespace loopwatch::attach {
namespace {

using v8::Address;

constexpr std::size_t kSelfPointer = offsetof(uv_loop_t, wq_async) + offsetof(uv_async_t, loop);
constexpr std::size_t kMaxCheckHandles = 16;
// Before 1.45 a reading of the clock stands where the turns are counted now.
constexpr std::uint64_t kTurnsWithoutAWait = 1'000'000'000;

// The start of uv__loop_internal_fields_t.
struct InternalFields {
  std::uint32_t flags;
  std::uint64_t loop_count;
  std::uint64_t events;
  std::uint64_t events_waiting;
  std::array<std::uint64_t, 13> reserved;
  std::uint64_t provider_entry_time;
  std::uint64_t provider_idle_time;
  uv_mutex_t lock;
  int current_timeout;
};
constexpr std::uint32_t kIdleTimeFlag = 1;

// The older structure is 64 bytes long, so `reserved` covers its mutex and other allocations.
bool ChecksOut(const InternalFields& fields) {
  const bool keeps_idle_time = (fields.flags & kIdleTimeFlag) != 0;
  const bool has_times = fields.provider_entry_time != 0 || fields.provider_idle_time != 0;
  if (std::ranges::any_of(fields.reserved, [](std::uint64_t word) { return word != 0; })) {
    return false;
  }
  if (has_times) return keeps_idle_time && fields.loop_count > 0;
  if (!keeps_idle_time) return fields.loop_count > 0;
  return fields.loop_count == 0 ? fields.events == 0 : fields.loop_count < kTurnsWithoutAWait;
}

// By its bytes, since those of another process need not be a valid value of the enum.
bool IsAsync(const uv_async_t& handle) {
  constexpr uv_handle_type kAsync = UV_ASYNC;
  return std::memcmp(&handle.type, &kAsync, sizeof(kAsync)) == 0;
}

}  // namespace

std::optional<LibuvLoop> ReadLibuvLoop(v8::Memory& memory, Address address) {
  uv_loop_t loop{};
  if (!memory.Read(address, &loop, offsetof(uv_loop_t, time) + sizeof(loop.time)) ||
      reinterpret_cast<Address>(loop.wq_async.loop) != address || !IsAsync(loop.wq_async) ||
      loop.backend_fd < 0) {
    return std::nullopt;
  }
  LibuvLoop result{.descriptor = loop.backend_fd, .time_ms = loop.time};
  InternalFields fields{};
  if (!memory.Read(reinterpret_cast<Address>(loop.internal_fields), &fields, sizeof(fields))) {
    return result;
  }
  result.keeps_idle_time = (fields.flags & kIdleTimeFlag) != 0;
  if (ChecksOut(fields)) {
    result.metrics = {fields.loop_count, fields.provider_entry_time, fields.provider_idle_time,
                      fields.current_timeout};
  }
  return result;
}

std::vector<Address> LibuvLoopsWithin(Address begin, std::span<const Address> words) {
  std::vector<Address> loops;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] + kSelfPointer == begin + i * sizeof(Address)) loops.push_back(words[i]);
  }
  return loops;
}

std::vector<Address> LibuvCheckHandles(v8::Memory& memory, Address loop) {
  const Address head = loop + offsetof(uv_loop_t, check_handles);
  std::vector<Address> handles;
  for (auto link = memory.Load<Address>(head);
       link != head && link != 0 && handles.size() < kMaxCheckHandles;
       link = memory.Load<Address>(link)) {
    handles.push_back(link);
  }
  return handles;
}

}  // namespace loopwatch::attach
