#include "agent/config/values.h"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "agent/base/text.h"
#include "agent/config/fault.h"

namespace loopwatch::config {
namespace {

struct TimeUnit {
  Duration length;
  std::string_view names;  // The first is the one that is printed.
};

constexpr std::array kTimeUnits = {
    TimeUnit{std::chrono::hours(1), "h hr hour hours"},
    TimeUnit{std::chrono::minutes(1), "m min mins minute minutes"},
    TimeUnit{std::chrono::seconds(1), "s sec secs second seconds"},
    TimeUnit{std::chrono::milliseconds(1), "ms msec millisecond milliseconds"},
    TimeUnit{std::chrono::microseconds(1), "us µs μs usec microsecond microseconds"},
    TimeUnit{std::chrono::nanoseconds(1), "ns"},
};

constexpr std::string_view kNumberCharacters = "0123456789.";

bool IsOneOf(std::string_view word, std::string_view choices) {
  const std::vector<std::string_view> words = Split(choices, " ");
  return std::ranges::find(words, LowerCase(word)) != words.end();
}

// Removes the first `size` characters and the spaces after them, and returns those characters.
std::string_view TakeWord(std::string_view& text, std::size_t size) {
  const std::string_view word = text.substr(0, size);
  text.remove_prefix(std::min(text.find_first_not_of(' ', word.size()), text.size()));
  return word;
}

// The sum of pieces such as "1m" and "30s", in nanoseconds.
double SumOfDurationPieces(std::string_view text) {
  const Fault malformed(Quoted(text) + " is not a duration such as 100ms, 0.5s or 2m");
  double sum = 0;
  std::string_view rest = text;
  do {
    const std::string_view digits = TakeWord(rest, rest.find_first_not_of(kNumberCharacters));
    const std::string_view name = TakeWord(rest, rest.find_first_of("0123456789. "));
    double number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc() || end != digits.end()) throw Fault(malformed);
    if (digits == text) {
      if (number == 0) return 0;
      throw Fault(Quoted(text) + " is ambiguous without a unit; write " +
                  Quoted(std::string(text) + "ms") + " or " + Quoted(std::string(text) + "s"));
    }
    const auto* const unit = std::ranges::find_if(
        kTimeUnits, [name](const TimeUnit& known) { return IsOneOf(name, known.names); });
    if (unit == kTimeUnits.end()) throw Fault(malformed);
    sum += number * static_cast<double>(unit->length.count());
  } while (!rest.empty());
  return std::round(sum);
}

std::string ParseHost(std::string_view text) {
  if (text.empty()) return "::";
  if (LowerCase(text) == "localhost") return "127.0.0.1";
  const bool is_ipv6 = text.starts_with('[') && text.ends_with(']');
  std::string host = ParseText(is_ipv6 ? text.substr(1, text.size() - 2) : text, 255);
  in6_addr unused{};
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, host.c_str(), &unused) == 1) return host;
  throw Fault(Quoted(text) +
              " is not localhost, an IPv4 address or an IPv6 address in brackets; "
              "for every address, write :PORT");
}

}  // namespace

Duration ParseDuration(std::string_view text, Duration least, Duration most) {
  const double ns = SumOfDurationPieces(text);
  if (ns < static_cast<double>(least.count()) || ns > static_cast<double>(most.count())) {
    throw Fault(Quoted(text) + " is outside the range " + DurationText(least) + " to " +
                DurationText(most));
  }
  return Duration(static_cast<Duration::rep>(ns));
}

std::string DurationText(Duration duration) {
  const TimeUnit& unit = *std::ranges::find_if(kTimeUnits, [duration](const TimeUnit& known) {
    return duration % known.length == Duration::zero();
  });
  return std::to_string(duration / unit.length) + std::string(Split(unit.names, " ").front());
}

ListenAddress ParseListenAddress(std::string_view text) {
  if (text.find("://") != std::string_view::npos) {
    throw Fault(Quoted(text) + " is a URL; give only HOST:PORT, such as 127.0.0.1:9473");
  }
  const std::size_t colon = text.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  const auto port = ParseInteger<std::uint16_t>(has_host ? text.substr(colon + 1) : text);
  if (!port) {
    throw Fault(Quoted(text) +
                " is not HOST:PORT with a port from 0 to 65535, such as 127.0.0.1:9473, or off");
  }
  return {ParseHost(has_host ? text.substr(0, colon) : "localhost"), *port};
}

bool ParseBoolean(std::string_view text) {
  if (IsOn(text) || text == "1") return true;
  if (IsOff(text) || text == "0") return false;
  throw Fault(Quoted(text) + " is neither true nor false");
}

bool IsOn(std::string_view text) { return IsOneOf(text, "on true yes"); }

bool IsOff(std::string_view text) { return IsOneOf(text, "off false no"); }

std::string ParseText(std::string_view text, std::size_t max_bytes) {
  if (text.size() > max_bytes) {
    throw Fault(Quoted(text) + " is longer than the limit of " + std::to_string(max_bytes) +
                " bytes");
  }
  if (CleanText(text, max_bytes) != text) {
    throw Fault(Quoted(text) + " has a control character or is not UTF-8");
  }
  // They would be part of a pattern, which then never matches.
  if ((text.starts_with("“") && text.ends_with("”")) ||
      (text.starts_with("‘") && text.ends_with("’"))) {
    throw Fault(Quoted(text) + " is in typographic quotes; use plain ones");
  }
  return std::string(text);
}

std::string ParsePath(std::string_view text, std::size_t max_bytes) {
  if (text.starts_with('~') || text.starts_with('$')) {
    throw Fault(Quoted(text) + " would not be expanded; write the whole path");
  }
  return ParseText(text, max_bytes);
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace loopwatch::config
