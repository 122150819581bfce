#pragma once

#include <atomic>
#include <cerrno>

#include "probes/core/loaded_object.h"

namespace loopwatch::probe {

template <typename Signature>
class NextFunction;

// The definition that one of our exported functions hides.
template <typename Result, typename... Arguments>
class NextFunction<Result(Arguments...)> {
 public:
  using Pointer = Result (*)(Arguments...) noexcept;

  explicit constexpr NextFunction(const char* name) : name_(name) {}

  // Not safe in a signal handler, so it is called at load. Constructors of other libraries run
  // earlier still, and resolve what they use.
  [[gnu::cold, gnu::noinline]] Pointer Resolve() {
    auto next = reinterpret_cast<Pointer>(FindFunction(name_, this));
    if (next == nullptr) next = Unsupported;
    next_.store(next, std::memory_order_relaxed);
    return next;
  }

  [[nodiscard]] Pointer if_resolved() const { return next_.load(std::memory_order_relaxed); }

  Pointer get() {
    const Pointer next = if_resolved();
    return next != nullptr ? next : Resolve();
  }

  Result operator()(Arguments... arguments) { return get()(arguments...); }

  bool exists() { return get() != Unsupported; }

 private:
  // For a host that looks for a function which its libc lacks, and finds ours.
  static Result Unsupported(Arguments... /*arguments*/) noexcept {
    errno = ENOSYS;
    return Result(-1);
  }

  const char* name_;
  std::atomic<Pointer> next_{nullptr};
};

}  // namespace loopwatch::probe

// Defines the C function `name` under a C++ name of its own, since each libc declares it slightly
// differently.
#define LOOPWATCH_EXPORT_AS(name) __asm__(#name) __attribute__((visibility("default")))
