#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "agent/config/fields.h"
#include "agent/config/load.h"
#include "agent/config/values.h"
#include "agent/config/yaml_file.h"

namespace loopwatch::config {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kExample = LOOPWATCH_SOURCE_DIR "/config/loopwatch.yaml";

Settings Parsed(const std::string& text) { return ParseYaml(text, "f.yaml"); }

std::string FaultOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Fault& fault) {
    return fault.what();
  }
  return "no fault";
}

std::string FaultIn(const std::string& text) {
  return FaultOf([&text] { Parsed(text); });
}

std::string Repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

TEST(Settings, TheExampleAndEmptyFilesGiveTheDefaults) {
  EXPECT_EQ(Load({.file = kExample}), Settings());
  for (const char* text : {"", "\n", "# nothing\n", "---\n", "{}", "\xef\xbb\xbf", "loops:\n"}) {
    EXPECT_EQ(Parsed(text), Settings()) << text;
  }
}

TEST(Settings, ReadsAFileHoweverItWasSaved) {
  const Settings expected{.threshold = 250ms,
                          .log_format = LogFormat::kJson,
                          .loops = {{.process = "api*", .threshold = 2s}}};
  const std::string plain =
      "threshold: 250ms\nlog_format: json\nloops:\n- process: api*\n  threshold: 2s\n";
  std::string cr = "# comment\r";
  std::string crlf;
  std::string utf16 = "\xff\xfe";
  for (const char byte : plain) {
    crlf += byte == '\n' ? "\r\n" : std::string(1, byte);
    cr += byte == '\n' ? '\r' : byte;
    utf16 += {byte, '\0'};
  }
  const std::vector<std::string> forms = {
      plain,
      crlf,
      utf16,
      cr,
      "\xef\xbb\xbf" + crlf,
      "%YAML 1.2\n---\n" + plain + "...\n",
      plain + "---\n",
      plain.substr(0, plain.size() - 1),
      R"({"threshold": "0.25s", "log_format": "json",
          "loops": [{"process": "api*", "threshold": "2000ms"}]})",
      "threshold: 250 ms # why\n'log-format': JSON\nloops: [{process: 'api*', threshold: 2 sec}]",
      R"(x-slow: &slow {threshold: 2s}
threshold: |
  250ms
log_format: !!str json
loops:
  - <<: *slow
    process: api*)"};
  for (const std::string& form : forms) EXPECT_EQ(Parsed(form), expected) << form;
}

TEST(Settings, AMappingsOwnKeysWinAndThenTheEarliestMerged) {
  const Settings settings = Parsed(
      "x-a: &a {threshold: 1s, name: a}\nx-b: &b {threshold: 2s, loop: b}\n"
      "loops: [{<<: [*a, *b], name: own}]");
  EXPECT_EQ(settings.loops.at(0), (LoopRule{.loop = "b", .name = "own", .threshold = 1s}));
}

TEST(Settings, AFaultNamesItsLineAndCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"\ntreshold: 1s", "2: unknown key 'treshold'; did you mean 'threshold'?"},
      {"logFormat: json", "1: unknown key 'logFormat'; did you mean 'log_format'?"},
      {"loops:\n- proces: a", "2: unknown key 'proces'; did you mean 'process'?"},
      {"colour: red", "1: unknown key 'colour'; expected one of: listen, threshold,"},
      {"threshold: 100", "1: threshold: '100' is ambiguous without a unit; write '100ms' or"},
      {"threshold: 0,5s", "1: threshold: '0,5s' is not a duration"},
      {"threshold: -1s", "1: threshold: '-1s' is not a duration"},
      {"threshold: 0", "1: threshold: '0' is outside the range 1ms to 1h"},
      {"threshold:", "1: threshold: has no value"},
      {"threshold: [1s]", "1: threshold: takes one value"},
      {"threshold:1s", "1: expected 'key: value' with a space after the colon"},
      {"threshold: 1s\nthreshold: 2s", "2: duplicate key 'threshold'; it is already set on line 1"},
      {"log_format: jsno", "1: log_format: 'jsno' is not a choice;"},
      {"listen: 127.0.0.1:99999", "1: listen: '127.0.0.1:99999' is not HOST:PORT"},
      {"listen: my-host:80", "1: listen: 'my-host' is not localhost, an IPv4 address or"},
      {"remote_stacks: maybe", "1: remote_stacks: 'maybe' is neither true nor false"},
      {"\nruntime_dir: \"/run\nthreshold: 1s\n", "2: a quote is not closed"},
      {"threshold: 1s\n---\nlisten: off", "3: only one document is allowed"},
      {"threshold: 1s\n\xef\xbb\xbflisten: off", "2: unknown key"},
      {"loops:\n  process: a", "1: loops: takes a list"},
      {"loops:\n- process: a", "2: loops: this rule changes nothing"},
      {"loops:\n- name: \"a\\nb\"",
       "2: name: 'a\xef\xbf\xbd"
       "b' has a control character"},
      {"attach:\n- {}", "2: attach: this selector would match every process"},
      {"attach:\n- program: node\n  command_line: !*test*", "3: command_line: '!*test*' is a YAML"},
      {"attach:\n- program: “node”", "2: program: '“node”' is in typographic quotes"},
      {"loops:\n-", "1: loops: has an empty entry"},
      {"runtime_dir: ~/run", "1: runtime_dir: '~/run' would not be expanded"},
      {"runtime_dir: ${HOME}/run", "1: runtime_dir: '${HOME}/run' would not be expanded"},
      {"listen: http://localhost:80", "1: listen: 'http://localhost:80' is a URL"},
      {"log_level: warn", "1: log_level: 'warn' is not a choice; did you mean 'warning'?"},
      {",", "1: a stray character follows"},
  };
  for (const auto& [text, fault] : cases) EXPECT_THAT(FaultIn(text), StartsWith("f.yaml:" + fault));
}

TEST(Settings, AdvisesOnTheUsualSyntaxMistakes) {
  EXPECT_THAT(FaultIn("loops:\n- process: *.js\n  name: a"), HasSubstr("needs quotes"));
  EXPECT_THAT(FaultIn("loops:\n- process: @shop/api"), HasSubstr("starts with @"));
  EXPECT_THAT(FaultIn("```yaml\nlisten: off\n```"), HasSubstr("Markdown fence"));
  EXPECT_THAT(FaultIn("listen: [::1]:9473"), HasSubstr("quote"));
  EXPECT_THAT(FaultIn("loops:\n\t- name: a"), HasSubstr("spaces"));
  EXPECT_THAT(FaultIn("\nthreshold:\u00a0"
                      "1s"),
              HasSubstr("line 2 has a no-break space"));
}

TEST(Settings, RefusesInputPastALimit) {
  EXPECT_THAT(FaultIn("loops: " + Repeated("[", 100'000)), HasSubstr("nested too deeply"));
  EXPECT_THAT(FaultIn("&a {<<: *a}"), HasSubstr("merges itself"));
  const std::string rules = "loops:\n" + Repeated("- name: a\n", kMaxListEntries);
  EXPECT_EQ(Parsed(rules).loops.size(), kMaxListEntries);
  EXPECT_THAT(FaultIn(rules + "- name: a\n"), HasSubstr("more than the limit of 1000"));
  EXPECT_THAT(FaultOf([] { Load({.file = "/dev/zero"}); }), HasSubstr("limit of 256 KiB"));
}

TEST(Settings, FlagsOverrideVariablesWhichOverrideTheFile) {
  const Settings settings = Load({.file = kExample,
                                  .variables = {{"threshold", "1s"}, {"log_level", "error"}},
                                  .flags = {{"threshold", "2s"}}});
  EXPECT_EQ(settings, (Settings{.threshold = 2s, .log_level = LogLevel::kError}));
  EXPECT_THAT(FaultOf([] {
                Load({.variables = {{"log_level", "loud"}}});
              }),
              StartsWith("LOOPWATCH_LOG_LEVEL: 'loud'"));
  EXPECT_THAT(FaultOf([] {
                Load({.flags = {{"log_level", "loud"}}});
              }),
              StartsWith("--log-level: 'loud'"));
}

TEST(Settings, ReadsEachFormOfAddress) {
  EXPECT_EQ(Parsed("listen: :80").listen, (ListenAddress{"::", 80}));
  EXPECT_EQ(Parsed("listen: 80").listen, (ListenAddress{"127.0.0.1", 80}));
  EXPECT_EQ(Parsed("listen: localhost:0").listen, (ListenAddress{"127.0.0.1", 0}));
  EXPECT_EQ(Parsed("listen: '[::1]:80'").listen, (ListenAddress{"::1", 80}));
  EXPECT_EQ(Parsed("listen: off").listen, std::nullopt);
  EXPECT_EQ(Parsed("listen: false").listen, std::nullopt);
}

TEST(Settings, ADurationMayHavePiecesAndItsRangeIsInclusive) {
  EXPECT_EQ(ParseDuration("1m30s", 1ms, 1h), 90s);
  EXPECT_EQ(ParseDuration(".007 s", 1ms, 1h), 7ms);
  EXPECT_EQ(ParseDuration("1000us", 1ms, 1h), 1ms);
  EXPECT_EQ(ParseDuration("60m", 1ms, 1h), 1h);
  EXPECT_THROW(ParseDuration("999us", 1ms, 1h), Fault);
  EXPECT_THROW(ParseDuration("1h1ns", 1ms, 1h), Fault);
}

TEST(SettingsProperty, WhatIsPrintedReadsBackTheSame) {
  std::mt19937_64 random(1);
  const std::vector<std::string> pieces = {"*", "a", "é", ": ",   "#", " #", "'", "\"", "\\", "[",
                                           "{", "-", "~", "null", "&", "!",  "%", ",",  "?",  "|"};
  const auto text = [&] {
    std::string made = pieces[random() % pieces.size()];
    while (random() % 2 == 0) made += pieces[random() % pieces.size()];
    return std::string(Trimmed(made));
  };
  const auto duration = [&] { return 1ms + Duration(random() % (1ULL << (random() % 41))); };
  for (int round = 0; round < 200; ++round) {
    const Settings settings{.listen = ListenAddress{"::1", static_cast<std::uint16_t>(random())},
                            .threshold = duration(),
                            .runtime_dir = "/" + text(),
                            .sentinel_interval = round % 2 * 5ms,
                            .remote_stacks = round % 3 == 0,
                            .loops = {{text(), text(), text(), duration(), duration()}},
                            .attach = {{text(), text()}}};
    ASSERT_EQ(Parsed(YamlText(settings)), settings) << YamlText(settings);
  }
}

TEST(SettingsProperty, AKeyWithOneLetterMissingIsSuggested) {
  for (const Field<Settings>& field : SettingFields()) {
    for (std::size_t i = 0; i < field.key.size(); ++i) {
      EXPECT_THAT(FaultIn(std::string(field.key).erase(i, 1) + ": x"),
                  HasSubstr("did you mean '" + field.key + "'?"));
    }
  }
}

}  // namespace
}  // namespace loopwatch::config
