#pragma once

#include <cstdint>
#include <span>

#include "probes/node/napi.h"

namespace loopwatch::nodejs {

// A view of the queue behind process.nextTick.
//
// Node.js offers no way to tell a chain of ticks from a batch of timers that each run a tick. The
// queue itself can, and it is a variable in the closure of process.nextTick.
class TickQueue {
 public:
  explicit TickQueue(napi_env env) : env_(env) {}

  // `function` is one of Node's own from the queue's module, and V8's layout must be known.
  // Returns false unless the queue and its flag are there, in the expected shape.
  bool Find(napi_value function);
  void Release();

  // True from the first nextTick until the queue has been drained. Any thread may ask.
  [[nodiscard]] bool HasWork() const { return __atomic_load_n(flags_, __ATOMIC_RELAXED) != 0; }
  // Changes with Node's async ids, as each callback or tick makes them do. Any thread may ask.
  [[nodiscard]] std::uint64_t AsyncIdMark() const;

  // The rest is for the loop's thread, and runs no JavaScript.
  [[nodiscard]] bool IsEmpty() const;
  // Changes when a callback is taken from the queue, and comes round again every 2,048.
  [[nodiscard]] double ReadPosition() const;

 private:
  void Examine(napi_value candidate);
  void FindAsyncIds(napi_value new_async_id);
  void KeepOneTick(napi_value next_tick);

  napi_env env_;
  napi_ref queue_ = nullptr;
  napi_ref kept_tick_ = nullptr;
  std::uint8_t* flags_ = nullptr;
  std::span<const std::uint64_t> async_ids_;
};

}  // namespace loopwatch::nodejs
