#include "agent/config/yaml_syntax.h"

#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <optional>
#include <sstream>

namespace loopwatch::config {
namespace {

class ScalarFinder : public YAML::EventHandler {
 public:
  std::optional<YAML::Mark> first;
  YAML::Mark last;

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    if (!first) first = mark;
    last = mark;
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {}
  void OnMapEnd() override {}
};

// Returns the place of the first document's last scalar.
YAML::Mark RequireOneDocument(const std::string& contents) {
  // After some stray characters, yaml-cpp finds empty documents for ever.
  constexpr int kMaxFurtherDocuments = 8;
  std::istringstream input(contents);
  YAML::Parser parser(input);
  ScalarFinder document;
  parser.HandleNextDocument(document);
  ScalarFinder rest;
  for (int count = 0; parser.HandleNextDocument(rest); ++count) {
    if (rest.first) throw YAML::Exception(*rest.first, "only one document is allowed in the file");
    if (count == kMaxFurtherDocuments) {
      throw YAML::Exception(document.last, "a stray character follows");
    }
  }
  return document.last;
}

std::string WithAdvice(const std::string& message) {
  using YAML::ErrorMsg::ALIAS_NOT_FOUND;
  using YAML::ErrorMsg::UNKNOWN_ANCHOR;
  if (message == ALIAS_NOT_FOUND || message.starts_with(UNKNOWN_ANCHOR)) {
    return message + "; a pattern that starts with * needs quotes";
  }
  if (message == YAML::ErrorMsg::UNKNOWN_TOKEN) {
    return message + "; quote a value that starts with @ or `, and leave out a Markdown fence";
  }
  return message + "; indent with spaces, and quote a value that starts with [ or holds ': '";
}

// To yaml-cpp, a comment that ends in a lone carriage return would hide the rest of the file.
std::string WithLineFeeds(std::string text) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] != '\n') text[i] = '\n';
  }
  return text;
}

}  // namespace

YAML::Node LoadOnlyDocument(const std::string& saved) {
  const bool is_utf8 = saved.find('\0') == std::string::npos;  // UTF-16 has NUL bytes.
  const std::string contents = is_utf8 ? WithLineFeeds(saved) : saved;
  YAML::Mark last_scalar;
  try {
    last_scalar = RequireOneDocument(contents);
    // An open quote is noticed only if the text ends inside a line.
    return YAML::Load(is_utf8 ? contents + "\n#" : contents);
  } catch (const YAML::DeepRecursion& fault) {
    throw YAML::Exception(fault.mark, "nested too deeply");
  } catch (const YAML::ParserException& fault) {
    if (fault.msg != YAML::ErrorMsg::EOF_IN_SCALAR) {
      throw YAML::Exception(fault.mark, "not valid YAML: " + WithAdvice(fault.msg));
    }
    throw YAML::Exception(last_scalar.pos > 0 ? last_scalar : fault.mark, "a quote is not closed");
  }
}

}  // namespace loopwatch::config
