#include "probes/v8/line_finder.h"

#include <algorithm>

namespace loopwatch::v8 {
namespace {

constexpr int kScriptId = 64;
constexpr std::uint32_t kMaxSourceLength = 256 << 20;
constexpr std::size_t kSourceChunkBytes = 4096;

constexpr bool EndsLine(std::uint32_t unit, std::uint32_t next) {
  return unit == '\n' || (unit == '\r' && next != '\n') || unit == 0x2028 || unit == 0x2029;
}

}  // namespace

LineAndColumn LineFinder::Find(const Heap& heap, Tagged script, std::int32_t position) {
  const std::optional<FlatText> source = LocateText(heap, heap.Field(script, kScriptSource));
  const auto target = static_cast<std::uint32_t>(position);
  if (!source || source->length > kMaxSourceLength || target > source->length) return {};

  const ScriptKey key = {script, heap.IntegerField(script, kScriptId), source->length};
  Answer& answer = answers_[(script + target) % answers_.size()];
  if (answer.key != key || answer.position != target) {
    Line line;
    if (!FindLine(heap.memory(), key, *source, target, line)) return {};
    answer = {key, target, line};
  }
  return {answer.line.index + 1, target - answer.line.start + 1};
}

bool LineFinder::FindLine(Memory& memory, const ScriptKey& key, const FlatText& source,
                          std::uint32_t position, Line& line) {
  if (position < kLargeScriptLength) return Advance(memory, source, 0, position, line);

  MarkedScript& script = MarksOf(key);
  const std::uint32_t distance = source.length / kMarksPerScript + 1;
  const std::uint32_t nearest = position / distance;
  for (std::uint32_t& count = script.mark_count; count <= nearest; ++count) {
    line = script.marks[count - 1];
    if (!Advance(memory, source, (count - 1) * distance, count * distance, line)) return false;
    script.marks[count] = line;
  }
  line = script.marks[nearest];
  return Advance(memory, source, nearest * distance, position, line);
}

LineFinder::MarkedScript& LineFinder::MarksOf(const ScriptKey& key) {
  auto* script = std::ranges::find(scripts_, key, &MarkedScript::key);
  if (script == scripts_.end()) {
    script = std::ranges::min_element(scripts_, {}, &MarkedScript::last_use);
    script->key = key;
    script->mark_count = 1;
  }
  script->last_use = ++uses_;
  return *script;
}

bool LineFinder::Advance(Memory& memory, const FlatText& source, std::uint32_t from,
                         std::uint32_t to, Line& line) {
  return source.unit_bytes == 1 ? AdvanceOver<std::uint8_t>(memory, source, from, to, line)
                                : AdvanceOver<std::uint16_t>(memory, source, from, to, line);
}

template <typename Unit>
bool LineFinder::AdvanceOver(Memory& memory, const FlatText& source, std::uint32_t from,
                             std::uint32_t to, Line& line) {
  // One unit more than is counted, to see what follows a carriage return.
  constexpr std::uint32_t kChunkUnits = kSourceChunkBytes / sizeof(Unit);
  std::array<Unit, kChunkUnits + 1> units{};
  while (from < to) {
    const std::uint32_t count = std::min(kChunkUnits, to - from);
    const std::uint32_t readable = std::min(count + 1, source.length - from);
    units[count] = 0;
    if (!memory.Read(source.data + from * sizeof(Unit), units.data(), readable * sizeof(Unit)))
      return false;
    for (std::uint32_t i = 0; i < count; ++i) {
      if (EndsLine(units[i], units[i + 1])) line = {line.index + 1, from + i + 1};
    }
    from += count;
  }
  return true;
}

}  // namespace loopwatch::v8
