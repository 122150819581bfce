#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace loopwatch::config {

// A mistake in the settings. The message names its place and cause, and is safe to print.
class Fault : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What a user wrote, made short and safe for a message.
std::string Quoted(std::string_view text);

// The one of `valid` that `word` may be a misspelling of.
std::optional<std::string> Nearest(std::string_view word, const std::vector<std::string>& valid);

// "did you mean 'threshold'?" for a misspelling or an abbreviation, else a list of them all.
std::string Suggestion(std::string_view word, const std::vector<std::string>& valid);

// Of ASCII letters only, whatever the locale.
std::string LowerCase(std::string_view text);

}  // namespace loopwatch::config
