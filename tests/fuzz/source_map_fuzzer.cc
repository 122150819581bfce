// The input is read as a source map, as bare mappings, and as a script.
#include <cstdint>
#include <cstdlib>
#include <string>
#include <utility>

#include "agent/stack/base64.h"
#include "agent/stack/defined_name.h"
#include "agent/stack/inline_map.h"
#include "agent/stack/script.h"
#include "agent/stack/url.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace loopwatch::stack;
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const auto map =
      SourceMap::Parse([rest = text]() mutable { return std::string(std::exchange(rest, {})); });
  const auto segments = Segments::Decode(std::string(text));
  const ScriptOutline outline(text);
  for (const TextPosition position : {TextPosition{0, 0}, {0, 9}, {1, 3}, {2, ~0U}, {~0U, 0}}) {
    if (map) {
      if (const auto place = map->At(position)) ResolveUrl(place->source, "/app/out.js.map");
      (void)map->OfWholeLine(position.line);
    }
    NameDefinedAt(text, position);
    const auto segment = segments ? segments->At(position) : std::nullopt;
    if (segment && (segment->generated > position || segment->generated.line != position.line))
      std::abort();
    if (outline.FindName("t", position).value_or(position) > position) std::abort();
  }
  DecodeBase64(SourceMapUrlOf(text));
  InlineMapOf(text);
  return 0;
}
