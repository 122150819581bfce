#include "agent/config/yaml_file.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <set>
#include <vector>

#include "agent/base/text.h"
#include "agent/config/fault.h"
#include "agent/config/fields.h"
#include "agent/config/values.h"
#include "agent/config/yaml_syntax.h"

namespace loopwatch::config {
namespace {

constexpr const char* kLoopsKey = "loops";
constexpr const char* kAttachKey = "attach";
// Aliases let a small file stand for a huge or endless tree.
constexpr std::size_t kMaxMergedMappings = 64;

struct Entry {
  std::string key;  // With underscores, however it was spelled.
  YAML::Mark mark;
  YAML::Node value;
};

[[noreturn]] void FailAt(const YAML::Mark& mark, const std::string& message) {
  throw YAML::Exception(mark, message);
}

// One mapping's own entries. Keys that start with "x-" are free for holding anchors.
std::vector<Entry> OwnEntries(const YAML::Node& mapping, const std::vector<std::string>& keys) {
  if (!mapping.IsMap()) {
    const std::string found = mapping.IsSequence() ? "a list" : Quoted(mapping.Scalar());
    FailAt(mapping.Mark(), "expected 'key: value' with a space after the colon, found " + found);
  }
  std::vector<Entry> entries;
  for (const auto& pair : mapping) {
    const std::string& spelled = pair.first.Scalar();
    if (spelled.starts_with("x-")) continue;
    Entry entry{spelled, pair.first.Mark(), pair.second};
    std::ranges::replace(entry.key, '-', '_');
    if (entry.key != "<<" && std::ranges::find(keys, entry.key) == keys.end()) {
      FailAt(entry.mark, "unknown key " + Quoted(spelled) + "; " + Suggestion(entry.key, keys));
    }
    const auto earlier = std::ranges::find(entries, entry.key, &Entry::key);
    if (earlier != entries.end()) {
      FailAt(entry.mark, "duplicate key " + Quoted(spelled) + "; it is already set on line " +
                             std::to_string(earlier->mark.line + 1));
    }
    entries.push_back(entry);
  }
  return entries;
}

// A mapping's entries with those of its merge keys. Its own win, then the earliest merged.
std::vector<Entry> MergedEntries(const YAML::Node& mapping, const std::vector<std::string>& keys) {
  std::vector<Entry> merged;
  std::set<std::string> seen;
  std::vector<YAML::Node> pending = {mapping};
  for (std::size_t visited = 0; !pending.empty(); ++visited) {
    if (visited + pending.size() > kMaxMergedMappings) {
      FailAt(mapping.Mark(), "merges itself, or more than the limit of " +
                                 std::to_string(kMaxMergedMappings) + " mappings");
    }
    const std::vector<Entry> entries = OwnEntries(pending.back(), keys);
    pending.pop_back();
    for (const Entry& entry : entries) {
      if (entry.key != "<<") {
        if (seen.insert(entry.key).second) merged.push_back(entry);
      } else if (entry.value.IsSequence()) {
        for (std::size_t i = entry.value.size(); i > 0; --i) pending.push_back(entry.value[i - 1]);
      } else {
        pending.push_back(entry.value);
      }
    }
  }
  return merged;
}

// Sets the fields that the mapping gives, and returns its entries for `list_keys`.
template <typename Owner>
std::vector<Entry> ReadFields(const YAML::Node& mapping, const std::vector<Field<Owner>>& fields,
                              Owner& owner, const std::vector<std::string>& list_keys = {}) {
  std::vector<std::string> keys(fields.size());
  std::ranges::transform(fields, keys.begin(), &Field<Owner>::key);
  keys.insert(keys.end(), list_keys.begin(), list_keys.end());

  std::vector<Entry> lists;
  for (const Entry& entry : MergedEntries(mapping, keys)) {
    const auto field = std::ranges::find(fields, entry.key, &Field<Owner>::key);
    if (field == fields.end()) {
      lists.push_back(entry);
      continue;
    }
    try {
      // Unquoted, `!*test*` is a tag on an empty value, and an empty pattern matches everything.
      const std::string& tag = entry.value.Tag();
      if (tag.starts_with('!') && tag != "!") {
        throw Fault(
            Quoted(tag) +
            " is a YAML tag; quote a value that starts with !, which does not negate a pattern");
      }
      if (entry.value.IsNull()) throw Fault("has no value");
      if (!entry.value.IsScalar()) throw Fault("takes one value; quote it if it has [ or {");
      field->parse(owner, Trimmed(entry.value.Scalar()));
    } catch (const Fault& fault) {
      FailAt(entry.mark, entry.key + ": " + fault.what());
    }
  }
  return lists;
}

std::string Shortcoming(const LoopRule& rule) {
  const bool acts = rule.name || rule.threshold || rule.unhealthy_after;
  return acts ? "" : "this rule changes nothing; give it name, threshold or unhealthy_after";
}

std::string Shortcoming(const AttachSelector& selector) {
  const bool selects = !selector.program.empty() || !selector.command_line.empty();
  return selects ? "" : "this selector would match every process; give it program or command_line";
}

template <typename Item>
std::vector<Item> ReadList(const Entry& list, const std::vector<Field<Item>>& fields) {
  if (list.value.IsNull()) return {};
  if (!list.value.IsSequence()) {
    FailAt(list.mark, list.key + ": takes a list; start each entry with '- '");
  }
  if (list.value.size() > kMaxListEntries) {
    FailAt(list.mark, list.key + ": has more than the limit of " + std::to_string(kMaxListEntries) +
                          " entries");
  }
  std::vector<Item> items;
  for (const YAML::Node& node : list.value) {
    if (node.IsNull()) FailAt(list.mark, list.key + ": has an empty entry");
    ReadFields(node, fields, items.emplace_back());
    const std::string shortcoming = Shortcoming(items.back());
    if (!shortcoming.empty()) FailAt(node.Mark(), list.key + ": " + shortcoming);
  }
  return items;
}

template <typename Owner>
void EmitFields(YAML::Emitter& out, const std::vector<Field<Owner>>& fields, const Owner& owner) {
  for (const Field<Owner>& field : fields) {
    if (const auto text = field.text(owner)) out << YAML::Key << field.key << YAML::Value << *text;
  }
}

template <typename Item>
void EmitList(YAML::Emitter& out, const char* key, const std::vector<Field<Item>>& fields,
              const std::vector<Item>& items) {
  out << YAML::Key << key << YAML::Value << (items.empty() ? YAML::Flow : YAML::Block);
  out << YAML::BeginSeq;
  for (const Item& item : items) {
    out << YAML::BeginMap;
    EmitFields(out, fields, item);
    out << YAML::EndMap;
  }
  out << YAML::EndSeq;
}

// Text copied from a web page has these, and no editor shows them.
std::string NoBreakSpaceNote(std::string_view contents) {
  const std::size_t place = contents.find("\u00a0");
  if (place == std::string_view::npos) return "";
  const auto line = std::ranges::count(contents.substr(0, place), '\n') + 1;
  return " (line " + std::to_string(line) + " has a no-break space, which YAML takes for a letter)";
}

}  // namespace

Settings ParseYaml(const std::string& contents, const std::string& name) {
  try {
    Settings settings;
    const YAML::Node root = LoadOnlyDocument(contents);
    if (root.IsNull()) return settings;
    for (const Entry& list : ReadFields(root, SettingFields(), settings, {kLoopsKey, kAttachKey})) {
      if (list.key == kLoopsKey) {
        settings.loops = ReadList(list, LoopRuleFields());
      } else {
        settings.attach = ReadList(list, AttachSelectorFields());
      }
    }
    return settings;
  } catch (const YAML::Exception& fault) {
    const std::string line = std::to_string(std::max(fault.mark.line, 0) + 1);
    throw Fault(name + ':' + line + ": " + CleanText(fault.msg, 1024) + NoBreakSpaceNote(contents));
  }
}

std::string YamlText(const Settings& settings) {
  YAML::Emitter out;
  out << YAML::BeginMap;
  EmitFields(out, SettingFields(), settings);
  EmitList(out, kLoopsKey, LoopRuleFields(), settings.loops);
  EmitList(out, kAttachKey, AttachSelectorFields(), settings.attach);
  out << YAML::EndMap;
  return std::string(out.c_str()) + '\n';
}

}  // namespace loopwatch::config
