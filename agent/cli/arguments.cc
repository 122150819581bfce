#include "agent/cli/arguments.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <span>
#include <utility>

#include "agent/base/text.h"
#include "agent/config/fields.h"
#include "agent/config/values.h"

namespace loopwatch::cli {
namespace {

using config::Fault;
using config::Quoted;

constexpr std::size_t kAnyNumber = std::numeric_limits<std::size_t>::max();

struct CommandForm {
  Action action;
  const char* name;
  const char* operands;
  std::size_t least_operands;
  std::size_t most_operands;
  const char* summary;

  [[nodiscard]] std::string Usage() const {
    return std::string("loopwatch ") + name + " [OPTIONS]" + operands;
  }
};

constexpr std::array kCommandForms = {
    CommandForm{Action::kRun, "run", " -- COMMAND...", 1, kAnyNumber,
                "Start COMMAND and watch every event loop in it and its descendants."},
    CommandForm{Action::kAgent, "agent", "", 0, 0,
                "Watch the probes that register, and the processes that the file selects."},
    CommandForm{Action::kAttach, "attach", " PID...", 1, kAnyNumber,
                "Watch running processes, with no restart and no probe."},
    CommandForm{Action::kCheckConfig, "check-config", " FILE", 0, 1,
                "Print the effective settings, or name the fault and exit 2."},
    CommandForm{Action::kDoctor, "doctor", " [PID]", 0, 1,
                "Say what can be measured and captured here, and how to enable the rest."},
};

class HelpFormatter : public CLI::Formatter {
 public:
  explicit HelpFormatter(std::string usage) : usage_(std::move(usage)) { column_width(34); }

  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "\nUsage: " + usage_ + '\n';
  }

 private:
  std::string usage_;
};

std::string Overview() {
  std::string text = "loopwatch measures event-loop lag, and explains each stall while it lasts.\n";
  for (const CommandForm& form : kCommandForms) {
    text += "\n  " + form.Usage() + "\n      " + form.summary + '\n';
  }
  return text +
         "\nSee `loopwatch COMMAND --help` for the options; `--version` prints the version.\n";
}

const CommandForm& FindCommandForm(const std::string& name) {
  std::vector<std::string> names;
  for (const CommandForm& form : kCommandForms) {
    if (name == form.name) return form;
    names.emplace_back(form.name);
  }
  if (name.starts_with('-')) {
    throw Fault("a command must come before " + Quoted(name) + "; see `loopwatch --help`");
  }
  const bool is_typo = config::Nearest(name, names).has_value();
  throw Fault("unknown command " + Quoted(name) + "; " + config::Suggestion(name, names) +
              (is_typo ? "" : "\nTo watch a program: " + kCommandForms.front().Usage()));
}

void AddOptions(CLI::App& app, Invocation& invocation) {
  app.option_defaults()->take_last();
  app.add_option("--config", invocation.sources.file, "A YAML file of settings")->type_name("FILE");
  const Settings defaults;
  for (const config::Field<Settings>& field : config::SettingFields()) {
    const auto store = [&invocation, key = field.key](const CLI::results_t& texts) {
      invocation.sources.flags[key] = texts.back();
      return true;
    };
    const std::string preset = field.text(defaults).value_or("");
    const std::string help = field.help + (preset.empty() ? "" : " (" + preset + ')');
    CLI::Option* const option = app.add_option(config::FlagName(field.key), store, help);
    option->type_name(field.form)->expected(field.form.empty() ? 0 : 1);
  }
  if (invocation.action == Action::kAgent) {
    app.add_flag("--supervise", invocation.supervise,
                 "Restart the agent if it fails, and outlast a bad file or a busy port");
  }
  if (invocation.action == Action::kAttach) {
    app.add_flag("--once", invocation.once, "Watch for a moment, print a verdict and exit");
    app.add_flag("--no-ptrace", invocation.no_ptrace,
                 "Never stop a running thread, even if nothing else gives its stack");
  }
  app.footer(
      "Each setting is also a variable (LOOPWATCH_LOG_FORMAT) and a key in the file (log_format).\n"
      "Flags override variables, and variables override the file.");
}

// What the parser left over: unknown options, then "--" if it was given, then the operands.
std::vector<std::string> OperandsOf(const CLI::App& app) {
  std::vector<std::string> operands = app.remaining();
  const auto mark =
      app.get_prefix_command()
          ? std::ranges::find_if(
                operands, [](const auto& word) { return word == "--" || !word.starts_with('-'); })
          : std::ranges::find(operands, "--");
  const auto unknown =
      std::find_if(operands.begin(), mark, [](const auto& word) { return word.starts_with('-'); });
  if (unknown != mark) {
    std::vector<std::string> names;
    for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name());
    const std::string name = unknown->substr(0, unknown->find('='));
    throw Fault("unknown option " + Quoted(name) + "; " + config::Suggestion(name, names));
  }
  if (mark != operands.end() && *mark == "--") operands.erase(mark);
  return operands;
}

// The parser gives `--config=` or `--config` any next word as its value, and gives a switch none.
// An unset shell variable would thus swallow the command, and `--remote-stacks false` would turn
// the switch on and run `false`. The first `options` words are ours, and the rest is the command.
void RequirePlainValues(const CLI::App& app, std::span<const std::string> words,
                        std::size_t options) {
  for (std::size_t i = 0; i < options; ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    const CLI::Option* const option =
        name.starts_with("--") ? app.get_option_no_throw(name) : nullptr;
    if (option == nullptr) continue;
    if (word == name + '=') throw Fault(Quoted(word) + " has no value");
    if (word != name || i + 1 == words.size()) continue;
    const std::string& next = words[i + 1];
    if (option->get_items_expected_max() > 0) {
      if (next.starts_with("--")) throw Fault(name + " needs a value before " + Quoted(next));
    } else if (config::IsOn(next) || config::IsOff(next)) {
      throw Fault("a switch takes its value after '=': write " + Quoted((name + '=').append(next)));
    }
  }
}

void TakeOperands(const CommandForm& form, std::vector<std::string> operands,
                  Invocation& invocation) {
  const std::string usage = "; usage: " + form.Usage();
  if (operands.size() < form.least_operands) throw Fault("too few arguments" + usage);
  if (operands.size() > form.most_operands) {
    throw Fault("unexpected argument " + Quoted(operands[form.most_operands]) + usage);
  }
  if (form.action == Action::kRun) {
    invocation.command = std::move(operands);
  } else if (form.action == Action::kCheckConfig) {
    if (!operands.empty()) invocation.sources.file = operands[0];
    if (invocation.sources.file.empty()) throw Fault("no file to check" + usage);
  } else {
    for (const std::string& operand : operands) {
      const int pid = ParseInteger<int>(operand).value_or(0);
      if (pid <= 0) throw Fault(Quoted(operand) + " is not a process id" + usage);
      invocation.pids.push_back(pid);
    }
  }
}

}  // namespace

Invocation ParseArguments(const std::vector<std::string>& words) {
  if (words.empty()) throw Fault("no command given\n\n" + Overview());
  if (words[0] == "--version" || words[0] == "version") {
    return {.text = "loopwatch " LOOPWATCH_VERSION_TEXT "\n"};
  }
  const bool asks_for_help = words[0] == "--help" || words[0] == "-h" || words[0] == "help";
  const auto is_named = [&](const CommandForm& form) { return words[1] == form.name; };
  if (asks_for_help && (words.size() == 1 || std::ranges::none_of(kCommandForms, is_named))) {
    return {.text = Overview()};
  }

  const CommandForm& form = FindCommandForm(words[asks_for_help ? 1 : 0]);
  Invocation invocation{.action = form.action, .sources = config::SourcesFromEnvironment()};
  CLI::App app(form.summary);
  app.formatter(std::make_shared<HelpFormatter>(form.Usage()));
  // After the first word of the command to run, every option is that command's.
  app.allow_extras()->prefix_command(form.action == Action::kRun);
  AddOptions(app, invocation);
  if (asks_for_help) return {.text = app.help()};
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend() - 1));
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    throw Fault(CleanText(error.what(), 1024));
  }
  std::vector<std::string> operands = OperandsOf(app);
  RequirePlainValues(app, words,
                     words.size() - (form.action == Action::kRun ? operands.size() : 0));
  TakeOperands(form, std::move(operands), invocation);
  return invocation;
}

}  // namespace loopwatch::cli
