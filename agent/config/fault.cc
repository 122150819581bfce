#include "agent/config/fault.h"

#include <algorithm>
#include <numeric>

#include "agent/base/text.h"

namespace loopwatch::config {
namespace {

constexpr std::size_t kMaxQuotedBytes = 80;

// Two neighbours that have changed places count as one edit.
std::size_t EditDistance(std::string_view from, std::string_view to) {
  std::vector cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (std::size_t i = 1; i <= from.size(); ++i) {
    cost[i][0] = i;
    for (std::size_t j = 1; j <= to.size(); ++j) {
      const std::size_t replaced = cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1);
      cost[i][j] = std::min({replaced, cost[i - 1][j] + 1, cost[i][j - 1] + 1});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string Quoted(std::string_view text) {
  return '\'' + CleanText(text, kMaxQuotedBytes) + (text.size() > kMaxQuotedBytes ? "...'" : "'");
}

std::optional<std::string> Nearest(std::string_view word, const std::vector<std::string>& valid) {
  const std::string typed = LowerCase(word.substr(0, kMaxQuotedBytes));
  const auto distance = [&typed](const std::string& other) { return EditDistance(typed, other); };
  const auto nearest = std::ranges::min_element(valid, {}, distance);
  if (nearest == valid.end() || distance(*nearest) > (nearest->size() + 1) / 3) return std::nullopt;
  return *nearest;
}

std::string Suggestion(std::string_view word, const std::vector<std::string>& valid) {
  const auto completes = [word](const std::string& choice) { return choice.starts_with(word); };
  const auto meant = std::ranges::count_if(valid, completes) == 1
                         ? *std::ranges::find_if(valid, completes)
                         : Nearest(word, valid);
  if (meant) return "did you mean " + Quoted(*meant) + '?';
  std::string list;
  for (const std::string& choice : valid) list += (list.empty() ? "" : ", ") + choice;
  return "expected one of: " + list;
}

std::string LowerCase(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

}  // namespace loopwatch::config
