#include "probes/node/tick_queue.h"

#include <array>
#include <cstddef>
#include <string_view>

#include "probes/node/js_values.h"
#include "probes/v8/loaded_symbols.h"

namespace loopwatch::nodejs {
namespace {

// A v8::internal::Context without pointer compression: a map, a length, then its variables. The
// first two are V8's own.
constexpr std::size_t kContextLengthWord = 1;
constexpr std::size_t kContextHeaderWords = 2;
constexpr std::size_t kFirstVariable = 2;
constexpr std::size_t kMostVariables = 256;
constexpr std::uintptr_t kHeapObjectTag = 1;
constexpr unsigned kSmallIntegerShift = 32;
constexpr std::size_t kAsyncIdCount = 4;

// One of the constants that V8 exports for debuggers, or 0.
int DebugConstant(const char* name) {
  const auto* const value = reinterpret_cast<const int*>(v8::LoadedSymbols().Find(name));
  return value == nullptr ? 0 : *value;
}

const std::uintptr_t* WordsOf(std::uintptr_t tagged) {
  return reinterpret_cast<const std::uintptr_t*>(tagged - kHeapObjectTag);
}

// Valid until the next allocation, which may move it.
const std::uintptr_t* ContextOf(napi_value function, std::size_t context_word) {
  return WordsOf(WordsOf(*reinterpret_cast<const std::uintptr_t*>(function))[context_word]);
}

bool HasNumber(napi_env env, napi_value object, const char* name) {
  double number = 0;
  return TypeOf(env, object) == napi_object &&
         napi_get_value_double(env, Property(env, object, name), &number) == napi_ok;
}

bool IsNamed(napi_env env, napi_value function, std::string_view name) {
  std::array<char, 16> text{};
  return ToText(env, Property(env, function, "name"), text) == name;
}

// The elements of a typed array of this type and length, else null.
void* ElementsOf(napi_env env, napi_value array, napi_typedarray_type type, std::size_t length) {
  napi_typedarray_type its_type = napi_int8_array;
  std::size_t its_length = 0;
  void* data = nullptr;
  napi_get_typedarray_info(env, array, &its_type, &its_length, &data, nullptr, nullptr);
  return its_type == type && its_length == length ? data : nullptr;
}

// Calls `visit` with each object or function among the variables of a function's closure.
template <typename Visit>
void VisitClosure(napi_env env, napi_value function, Visit visit) {
  const std::size_t context_word =
      static_cast<std::size_t>(DebugConstant("v8dbg_class_JSFunction__context__Context")) /
      sizeof(std::uintptr_t);
  if (TypeOf(env, function) != napi_function || context_word == 0 ||
      DebugConstant("v8dbg_TaggedSize") != sizeof(std::uintptr_t)) {
    return;
  }
  const std::size_t length =
      ContextOf(function, context_word)[kContextLengthWord] >> kSmallIntegerShift;
  for (std::size_t i = kFirstVariable; i < length && length <= kMostVariables; ++i) {
    // A napi_value is the address of a word like this one. Neither call on it allocates.
    std::uintptr_t variable = ContextOf(function, context_word)[kContextHeaderWords + i];
    auto* const unrooted = reinterpret_cast<napi_value>(&variable);
    const napi_valuetype type = TypeOf(env, unrooted);
    napi_ref rooted = nullptr;
    if ((type != napi_object && type != napi_function) ||
        napi_create_reference(env, unrooted, 1, &rooted) != napi_ok) {
      continue;
    }
    visit(Dereference(env, rooted));
    napi_delete_reference(env, rooted);
  }
}

}  // namespace

bool TickQueue::Find(napi_value function) {
  VisitClosure(env_, function, [this](napi_value variable) { Examine(variable); });
  if (queue_ == nullptr || flags_ == nullptr) return false;
  if (IsNamed(env_, function, "nextTick")) KeepOneTick(function);
  return true;
}

// A full collection that finds no tick object frees their V8 map, and process.nextTick is then
// several times slower for good. Being watched moves a program's collections, so it could bring
// that on. One object is therefore made, held, and taken out of the queue again.
void TickQueue::KeepOneTick(napi_value next_tick) {
  napi_value newest = Property(env_, Dereference(env_, queue_), "head");
  napi_value list = Property(env_, newest, "list");
  napi_value top = Property(env_, newest, "top");
  const auto place = static_cast<std::uint32_t>(ToDouble(env_, top));
  const std::uint8_t was_scheduled = *flags_;
  napi_value nothing = nullptr;
  napi_value callback = nullptr;
  napi_value tick = nullptr;
  napi_get_undefined(env_, &nothing);
  napi_create_function(
      env_, "", 0, [](napi_env, napi_callback_info) -> napi_value { return nullptr; }, nullptr,
      &callback);
  napi_call_function(env_, nothing, next_tick, 1, &callback, nullptr);
  napi_get_element(env_, list, place, &tick);
  if (TypeOf(env_, tick) != napi_object) return;
  napi_create_reference(env_, tick, 1, &kept_tick_);
  // An async hook may have queued more, and then the tick is left to run.
  if (ToDouble(env_, Property(env_, newest, "top")) != place + 1) return;
  napi_set_element(env_, list, place, nothing);
  napi_set_named_property(env_, newest, "top", top);
  *flags_ = was_scheduled;
}

void TickQueue::Examine(napi_value candidate) {
  if (TypeOf(env_, candidate) == napi_function) {
    if (IsNamed(env_, candidate, "newAsyncId")) FindAsyncIds(candidate);
  } else if (void* const tick_info = ElementsOf(env_, candidate, napi_uint8_array, 2)) {
    // Whether ticks are scheduled, and whether rejections are waiting.
    flags_ = static_cast<std::uint8_t*>(tick_info);
  } else if (queue_ == nullptr && HasNumber(env_, Property(env_, candidate, "head"), "top") &&
             HasNumber(env_, Property(env_, candidate, "tail"), "bottom")) {
    napi_create_reference(env_, candidate, 1, &queue_);
  }
}

// They are the ids of the running job and of its trigger, the last one given out, and a default.
void TickQueue::FindAsyncIds(napi_value new_async_id) {
  VisitClosure(env_, new_async_id, [this](napi_value variable) {
    if (const void* ids = ElementsOf(env_, variable, napi_float64_array, kAsyncIdCount)) {
      async_ids_ = {static_cast<const std::uint64_t*>(ids), kAsyncIdCount};
    }
  });
}

std::uint64_t TickQueue::AsyncIdMark() const {
  std::uint64_t mark = 0;
  for (const std::uint64_t& id : async_ids_)
    mark = mark * 31 + __atomic_load_n(&id, __ATOMIC_RELAXED);
  return mark;
}

void TickQueue::Release() {
  if (queue_ != nullptr) napi_delete_reference(env_, queue_);
  if (kept_tick_ != nullptr) napi_delete_reference(env_, kept_tick_);
  queue_ = kept_tick_ = nullptr;
}

bool TickQueue::IsEmpty() const {
  const HandleScope scope(env_);
  napi_value newest = Property(env_, Dereference(env_, queue_), "head");
  return ToDouble(env_, Property(env_, newest, "top")) ==
         ToDouble(env_, Property(env_, newest, "bottom"));
}

double TickQueue::ReadPosition() const {
  const HandleScope scope(env_);
  napi_value oldest = Property(env_, Dereference(env_, queue_), "tail");
  return ToDouble(env_, Property(env_, oldest, "bottom"));
}

}  // namespace loopwatch::nodejs
