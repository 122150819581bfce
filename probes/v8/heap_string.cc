#include "probes/v8/heap_string.h"

#include <array>

namespace loopwatch::v8 {
namespace {

constexpr int kStringHash = 8;
constexpr int kStringLength = 12;
constexpr int kStringFirst = 16;   // Characters, left half, parent or actual string.
constexpr int kStringSecond = 24;  // Right half, offset in the parent, or external characters.

enum Representation { kSequential = 0, kRope = 1, kExternal = 2, kSlice = 3, kAlias = 5 };
constexpr int kRepresentationMask = 7;
constexpr int kOneByteBit = 8;
constexpr int kUncachedExternalBit = 16;

constexpr int kMaxIndirections = 4;
constexpr std::size_t kMaxRopeDepth = 64;
constexpr int kMaxRopeNodes = 512;

std::uint32_t StringLength(const Heap& heap, Tagged string) {
  return heap.Field<std::uint32_t>(string, kStringLength);
}

class Utf8Writer {
 public:
  explicit Utf8Writer(std::span<char> buffer) : buffer_(buffer) {}

  // Takes UTF-16. Returns false once the buffer is full.
  bool Add(std::uint32_t unit) {
    constexpr std::uint32_t kReplacement = 0xfffd;
    const std::uint32_t lead = lead_surrogate_;
    const bool is_trail = (unit & 0xfc00) == 0xdc00;
    lead_surrogate_ = (unit & 0xfc00) == 0xd800 ? unit : 0;
    if (lead != 0 && is_trail) return Encode(0x10000 + ((lead & 0x3ff) << 10) + (unit & 0x3ff));
    if (lead != 0 && !Encode(kReplacement)) return false;
    return lead_surrogate_ != 0 || Encode(is_trail ? kReplacement : unit);
  }

  [[nodiscard]] std::string_view text() const { return {buffer_.data(), size_}; }

 private:
  bool Encode(std::uint32_t code) {
    constexpr std::array<std::uint32_t, 3> kLimits = {0x80, 0x800, 0x10000};
    constexpr std::array<std::uint32_t, 4> kPrefixes = {0, 0xc0, 0xe0, 0xf0};
    std::size_t more = 0;
    while (more < kLimits.size() && code >= kLimits[more]) ++more;
    if (size_ + more >= buffer_.size()) return false;
    buffer_[size_++] = static_cast<char>(kPrefixes[more] | code >> (6 * more));
    while (more-- > 0) buffer_[size_++] = static_cast<char>(0x80 | (code >> (6 * more) & 0x3f));
    return true;
  }

  std::span<char> buffer_;
  std::size_t size_ = 0;
  std::uint32_t lead_surrogate_ = 0;
};

bool AppendFlatText(Memory& memory, const FlatText& text, Utf8Writer& writer) {
  for (Address i = 0; i < text.length; ++i) {
    std::uint16_t unit = 0;
    if (!memory.Read(text.data + i * text.unit_bytes, &unit, text.unit_bytes)) return false;
    if (!writer.Add(unit)) return false;
  }
  return true;
}

// V8 takes the last comment wherever it stands, and in the middle of a bundle that is one
// library's, whose map does not fit the whole.
bool EndsInDataUrl(const Heap& heap, Tagged source, std::uint32_t url_length) {
  constexpr std::string_view kStart = "=data:";
  constexpr std::uint32_t kLineEndUnits = 2;
  std::optional<FlatText> text = LocateText(heap, source);
  if (!text || text->length <= Address{url_length} + kLineEndUnits) return false;
  text->data += Address{text->length - url_length - kLineEndUnits - 1} * text->unit_bytes;
  text->length = kStart.size() + kLineEndUnits;
  std::array<char, 32> buffer{};
  Utf8Writer writer(buffer);
  return AppendFlatText(heap.memory(), *text, writer) &&
         writer.text().find(kStart) != std::string_view::npos;
}

}  // namespace

std::optional<FlatText> LocateText(const Heap& heap, Tagged string) {
  const std::uint32_t length = StringLength(heap, string);
  Address skipped = 0;
  for (int i = 0; i < kMaxIndirections && heap.IsString(string); ++i) {
    const int type = heap.TypeOf(string);
    const std::uint32_t unit_bytes = (type & kOneByteBit) != 0 ? 1 : 2;
    const Tagged second = heap.Field(string, kStringSecond);
    switch (type & kRepresentationMask) {
      case kSequential:
        return FlatText{FieldAddress(string, kStringFirst) + skipped * unit_bytes, length,
                        unit_bytes};
      case kExternal:
        if ((type & kUncachedExternalBit) != 0) return std::nullopt;
        return FlatText{second + skipped * unit_bytes, length, unit_bytes};
      case kRope:
        if (StringLength(heap, second) != 0) return std::nullopt;
        break;
      case kSlice:
        skipped += static_cast<std::uint32_t>(SmallInteger(second));
        break;
      case kAlias:
        break;
      default:
        return std::nullopt;
    }
    string = heap.Field(string, kStringFirst);
  }
  return std::nullopt;
}

std::string_view ReadString(const Heap& heap, Tagged string, std::span<char> buffer) {
  Utf8Writer writer(buffer);
  std::array<Tagged, kMaxRopeDepth> pending = {string};
  std::size_t pending_count = 1;
  for (int i = 0; i < kMaxRopeNodes && pending_count > 0; ++i) {
    const Tagged piece = pending[--pending_count];
    if (const std::optional<FlatText> text = LocateText(heap, piece)) {
      if (!AppendFlatText(heap.memory(), *text, writer)) break;
      continue;
    }
    const bool is_rope =
        heap.IsString(piece) && (heap.TypeOf(piece) & kRepresentationMask) == kRope;
    if (!is_rope || pending_count + 2 > pending.size()) return {};
    pending[pending_count++] = heap.Field(piece, kStringSecond);
    pending[pending_count++] = heap.Field(piece, kStringFirst);
  }
  return writer.text();
}

abi::InlineMap LocateInlineMap(const Heap& heap, Tagged url, Tagged source) {
  constexpr std::array kScheme = {'d', 'a', 't', 'a', ':'};
  if (heap.Field<std::array<char, kScheme.size()>>(url, kStringFirst) != kScheme) return {};
  const int type = heap.TypeOf(url);
  if (type < 0 || (type & (kRepresentationMask | kOneByteBit)) != (kSequential | kOneByteBit)) {
    return {};
  }
  if (!EndsInDataUrl(heap, source, StringLength(heap, url))) return {};
  return {FieldAddress(url, kStringHash), heap.Field(url, kStringHash)};
}

}  // namespace loopwatch::v8
