// Redirects the calls that a loaded object makes to a function of another, through its GOT.
#pragma once

#include <atomic>
#include <span>

namespace loopwatch::probe {

struct ImportHook {
  const char* symbol;
  void* hook;
  // What the hook must call. It is set before the first call can arrive.
  std::atomic<void*>* next;
};

// The hook that sends calls of `symbol` to `kHook`, and the function that `kHook` calls on to.
template <auto kHook>
class Hooked {
 public:
  static ImportHook For(const char* symbol) {
    return {symbol, reinterpret_cast<void*>(kHook), &next_};
  }
  static decltype(kHook) next() {
    return reinterpret_cast<decltype(kHook)>(next_.load(std::memory_order_relaxed));
  }

 private:
  static inline constinit std::atomic<void*> next_{nullptr};
};

// Hooks the object that holds `address`, on top of any earlier hook. Returns whether the object
// now calls the hook. Hooks stay for good, and may be asked for again.
bool HookImport(const void* address, const ImportHook& hook);

// Hooks each object now loaded, except where something else has already redirected the call.
// Returns whether any object now calls one of the hooks.
bool HookImportsEverywhere(std::span<const ImportHook> hooks);

}  // namespace loopwatch::probe
