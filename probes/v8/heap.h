// Typed reads of V8's heap. A failed read gives 0, which no check accepts, so a chain of reads
// needs one check at its end.
#pragma once

#include <cstdint>

#include "probes/v8/layout.h"
#include "probes/v8/memory.h"

namespace loopwatch::v8 {

// A word of the heap: a pointer plus one, or a small integer in the upper half.
using Tagged = std::uint64_t;

inline constexpr int kWordBytes = 8;
inline constexpr int kArrayLength = 8;
inline constexpr int kArrayData = 16;
inline constexpr int kScriptSource = 8;

constexpr bool IsObject(Tagged value) { return (value & 7) == 1 && value >> 48 == 0; }
constexpr bool IsSmallInteger(Tagged value) { return static_cast<std::uint32_t>(value) == 0; }
constexpr std::int32_t SmallInteger(Tagged value) { return static_cast<std::int32_t>(value >> 32); }
constexpr Tagged Strong(Tagged maybe_weak) { return maybe_weak & ~Tagged{2}; }
constexpr Address Offset(Address address, std::int64_t bytes) {
  return address + static_cast<Address>(bytes);
}
constexpr Address FieldAddress(Tagged object, std::int64_t offset) {
  return Offset(object - 1, offset);
}

class Heap {
 public:
  Heap(Memory& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  template <typename Value = Tagged>
  [[nodiscard]] Value Field(Tagged object, std::int64_t offset) const {
    return IsObject(object) ? memory_.Load<Value>(FieldAddress(object, offset)) : Value{};
  }
  [[nodiscard]] std::int32_t IntegerField(Tagged object, std::int64_t offset) const {
    return SmallInteger(Field(object, offset));
  }
  [[nodiscard]] std::int32_t Length(Tagged array) const {
    return IntegerField(array, kArrayLength);
  }
  [[nodiscard]] Tagged Element(Tagged array, std::int64_t index) const {
    return index >= 0 && index < Length(array) ? Field(array, kArrayData + index * kWordBytes) : 0;
  }

  [[nodiscard]] Tagged MapOf(Tagged object) const;
  // -1 for anything that is not an object.
  [[nodiscard]] int TypeOf(Tagged object) const;
  // The object if it has this type, else 0.
  [[nodiscard]] Tagged As(Tagged object, int type) const {
    return TypeOf(object) == type ? object : 0;
  }
  [[nodiscard]] bool IsString(Tagged object) const;

  [[nodiscard]] Tagged SharedInfoOf(Tagged function) const;
  // 0 for a built-in function.
  [[nodiscard]] Tagged ScriptOf(Tagged shared_info) const;
  [[nodiscard]] Tagged AsBytecode(Tagged object) const {
    return As(object, layout_.bytecode_array_type);
  }

  [[nodiscard]] Memory& memory() const { return memory_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  Memory& memory_;
  const Layout& layout_;
};

}  // namespace loopwatch::v8
