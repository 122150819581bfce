#include "agent/config/fields.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "agent/config/fault.h"
#include "agent/config/values.h"

namespace loopwatch::config {
namespace {

using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""min;
using std::chrono_literals::operator""h;

constexpr std::size_t kMaxNameBytes = 120;
constexpr std::size_t kMaxPatternBytes = 1024;
constexpr std::size_t kMaxDirectoryBytes = 1000;

template <typename Value>
struct Kind {
  std::string form;
  std::function<Value(std::string_view)> parse;
  std::function<std::optional<std::string>(const Value&)> text;
};

Kind<Duration> DurationKind(Duration least, Duration most) {
  return {"DURATION", [=](std::string_view text) { return ParseDuration(text, least, most); },
          DurationText};
}

Kind<Duration> ThresholdKind() { return DurationKind(1ms, 1h); }
Kind<Duration> HealthLimitKind() { return DurationKind(1ms, 24h); }

Kind<Duration> IntervalKind() {
  return {"DURATION|off",
          [](std::string_view text) {
            const bool off = IsOff(text) || ParseDuration(text, 0ms, 1min) == 0ms;
            return off ? 0ms : ParseDuration(text, 1ms, 1min);
          },
          [](Duration interval) { return interval == 0ms ? "off" : DurationText(interval); }};
}

Kind<std::optional<ListenAddress>> ListenKind() {
  return {"HOST:PORT|off",
          [](std::string_view text) {
            return IsOff(text) ? std::nullopt : std::optional(ParseListenAddress(text));
          },
          [](const std::optional<ListenAddress>& address) {
            return address ? ListenAddressText(*address) : "off";
          }};
}

Kind<bool> SwitchKind() {
  return {"", ParseBoolean, [](bool on) { return on ? "true" : "false"; }};
}

Kind<std::string> DirectoryKind() {
  return {"DIR", [](std::string_view text) { return ParsePath(text, kMaxDirectoryBytes); },
          std::identity()};
}

Kind<std::string> PatternOrEmptyKind() {
  return {"GLOB", [](std::string_view text) { return ParseText(text, kMaxPatternBytes); },
          std::identity()};
}

Kind<std::string> NonEmptyTextKind(std::size_t max_bytes) {
  return {"TEXT",
          [=](std::string_view text) {
            if (text.empty()) throw Fault("must not be empty");
            return ParseText(text, max_bytes);
          },
          std::identity()};
}

// `names` are in the order of the enumerators.
template <typename Enum>
Kind<Enum> ChoiceKind(const std::vector<std::string>& names) {
  std::string form;
  for (const std::string& name : names) form += (form.empty() ? "" : "|") + name;
  return {form,
          [names](std::string_view text) {
            const auto found = std::ranges::find(names, LowerCase(text));
            if (found == names.end()) {
              throw Fault(Quoted(text) + " is not a choice; " + Suggestion(text, names));
            }
            return static_cast<Enum>(found - names.begin());
          },
          [names](Enum value) { return names.at(static_cast<std::size_t>(value)); }};
}

template <typename Value>
Kind<std::optional<Value>> OptionalKind(const Kind<Value>& kind) {
  return {kind.form, kind.parse, [text = kind.text](const std::optional<Value>& value) {
            return value ? text(*value) : std::nullopt;
          }};
}

template <typename Owner, typename Value>
Field<Owner> Define(const char* key, Value Owner::*member, const Kind<Value>& kind,
                    const char* help = "") {
  return {key, kind.form, help,
          [member, parse = kind.parse](Owner& owner, std::string_view text) {
            owner.*member = parse(text);
          },
          [member, text = kind.text](const Owner& owner) { return text(owner.*member); }};
}

}  // namespace

std::vector<Field<Settings>> SettingFields() {
  return {
      Define("listen", &Settings::listen, ListenKind(), "Where to serve metrics and the live page"),
      Define("threshold", &Settings::threshold, ThresholdKind(),
             "How long a loop may be held before it counts as stalled"),
      Define("runtime_dir", &Settings::runtime_dir, DirectoryKind(), "Where probes find the agent"),
      Define("log_format", &Settings::log_format, ChoiceKind<LogFormat>({"text", "json"}),
             "How to write the log on stderr"),
      Define("log_level", &Settings::log_level,
             ChoiceKind<LogLevel>({"debug", "info", "warning", "error"}),
             "The least serious entries to log"),
      Define("sentinel_interval", &Settings::sentinel_interval, IntervalKind(),
             "How often the timer on each watched loop fires"),
      Define("unhealthy_after", &Settings::unhealthy_after, HealthLimitKind(),
             "How long a stall may last before /healthz/loops fails"),
      Define("remote_stacks", &Settings::remote_stacks, SwitchKind(),
             "Show stacks and the live page to other hosts"),
      Define("compatible_metrics", &Settings::compatible_metrics,
             ChoiceKind<CompatibleMetrics>({"none", "prom-client", "opentelemetry"}),
             "Also export event-loop metrics under this library's names"),
      Define("attach_ptrace", &Settings::attach_ptrace, SwitchKind(),
             "Let attach by selector stop a running thread briefly for its stack"),
  };
}

std::vector<Field<LoopRule>> LoopRuleFields() {
  return {
      Define("process", &LoopRule::process, NonEmptyTextKind(kMaxPatternBytes)),
      Define("loop", &LoopRule::loop, NonEmptyTextKind(kMaxPatternBytes)),
      Define("name", &LoopRule::name, OptionalKind(NonEmptyTextKind(kMaxNameBytes))),
      Define("threshold", &LoopRule::threshold, OptionalKind(ThresholdKind())),
      Define("unhealthy_after", &LoopRule::unhealthy_after, OptionalKind(HealthLimitKind())),
  };
}

std::vector<Field<AttachSelector>> AttachSelectorFields() {
  return {
      Define("program", &AttachSelector::program, PatternOrEmptyKind()),
      Define("command_line", &AttachSelector::command_line, PatternOrEmptyKind()),
  };
}

std::string FlagName(std::string key) {
  std::ranges::replace(key, '_', '-');
  return "--" + key;
}

std::string VariableName(std::string key) {
  for (char& letter : key) {
    if (letter != '_') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return "LOOPWATCH_" + key;
}

}  // namespace loopwatch::config
