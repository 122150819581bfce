#include "agent/stack/source_map.h"

#include <algorithm>
#include <limits>

#include "agent/stack/url.h"

namespace loopwatch::stack {
namespace {

std::size_t BytesOfTexts(const std::vector<std::string>& texts) {
  std::size_t bytes = texts.capacity() * sizeof(std::string);
  for (const std::string& text : texts) bytes += text.size();
  return bytes;
}

std::optional<OriginalPlace> PlaceOfSegment(const SourceMapFields& map,
                                            const std::optional<Segment>& segment) {
  if (!segment || !segment->source || *segment->source >= map.sources.size()) return std::nullopt;
  std::string source = map.sources[*segment->source];
  if (source.empty()) return std::nullopt;
  if (!map.source_root.empty() && !source.starts_with('/') && !HasUrlScheme(source)) {
    source.insert(0, map.source_root + (map.source_root.ends_with('/') ? "" : "/"));
  }
  return OriginalPlace{.source = std::move(source),
                       .position = segment->original,
                       .ignored = std::ranges::count(map.ignored_sources, *segment->source) > 0};
}

}  // namespace

std::optional<SourceMap> SourceMap::Parse(const TextChunks& json) {
  auto sections = ReadSourceMapJson(json);
  if (!sections || !std::ranges::is_sorted(*sections, {}, &SourceMapFields::offset)) {
    return std::nullopt;
  }
  // A map of nothing would have all of the script taken for the bundler's own code.
  const auto is_blank = [](const SourceMapFields& fields) {
    return fields.mappings.find_first_not_of(";,") == std::string::npos;
  };
  if (std::ranges::all_of(*sections, is_blank)) return std::nullopt;
  SourceMap map;
  for (SourceMapFields& fields : *sections) {
    auto segments = Segments::Decode(std::move(fields.mappings));
    if (!segments) return std::nullopt;
    map.bytes_ += sizeof(Section) + segments->MemoryBytes() + BytesOfTexts(fields.sources) +
                  BytesOfTexts(fields.contents) + BytesOfTexts(fields.names);
    map.sections_.push_back({std::move(fields), std::move(*segments)});
  }
  return map;
}

const SourceMap::Section* SourceMap::SectionAt(TextPosition generated) const {
  const auto after = std::ranges::upper_bound(
      sections_, generated, {}, [](const Section& section) { return section.fields.offset; });
  return after == sections_.begin() ? nullptr : &*(after - 1);
}

std::optional<OriginalPlace> SourceMap::At(TextPosition generated) const {
  const Section* section = SectionAt(generated);
  if (section == nullptr) return std::nullopt;
  const SourceMapFields& map = section->fields;
  if (generated.line == map.offset.line) generated.column -= map.offset.column;
  generated.line -= map.offset.line;
  const auto segment = section->segments.At(generated);
  auto place = PlaceOfSegment(map, segment);
  if (!place || segment->generated != generated) return place;
  if (segment->name && *segment->name < map.names.size()) place->name = map.names[*segment->name];
  if (*segment->source < map.contents.size()) place->source_text = map.contents[*segment->source];
  return place;
}

std::optional<OriginalPlace> SourceMap::OfWholeLine(std::uint32_t line) const {
  const Section* section = SectionAt({line, 0});
  if (section == nullptr ||
      section != SectionAt({line, std::numeric_limits<std::uint32_t>::max()})) {
    return std::nullopt;
  }
  return PlaceOfSegment(section->fields,
                        section->segments.OfWholeLine(line - section->fields.offset.line));
}

bool SourceMap::HasNames() const {
  return std::ranges::any_of(sections_,
                             [](const Section& one) { return !one.fields.names.empty(); });
}

}  // namespace loopwatch::stack
