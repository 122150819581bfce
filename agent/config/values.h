// The kinds of value that settings have, to and from text. Parsing throws a Fault that says what is
// wrong but not where.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "agent/model/settings.h"
#include "agent/model/time.h"

namespace loopwatch::config {

// "100ms", "0.1 s" or "1m30s". A number other than 0 needs its unit.
Duration ParseDuration(std::string_view text, Duration least, Duration most);
std::string DurationText(Duration duration);  // Exact.

// "127.0.0.1:9473", "localhost:9473", "[::1]:9473", ":9473" for every address, or a port alone.
ListenAddress ParseListenAddress(std::string_view text);

bool ParseBoolean(std::string_view text);

// Whether `text` is a word for on, or for off. Tools that rewrite YAML turn `off` into `false`.
bool IsOn(std::string_view text);
bool IsOff(std::string_view text);

// Printable UTF-8 of at most `max_bytes`.
std::string ParseText(std::string_view text, std::size_t max_bytes);

// Text that is a path as it stands: no shell has seen it, so nothing would expand ~ or $HOME.
std::string ParsePath(std::string_view text, std::size_t max_bytes);

// Without the white space that a block scalar or a here-document leaves around a value.
std::string_view Trimmed(std::string_view text);

}  // namespace loopwatch::config
