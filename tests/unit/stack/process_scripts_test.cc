#include "agent/stack/process_scripts.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <sstream>
#include <string>

namespace loopwatch::stack {
namespace {

TEST(ProcessScripts, KeepsAtMost32MiBOfTheMapsOfAModuleThatIsReloaded) {
  // A map as V8 holds it: one word, and then the URL. Padding before the comma needs no parsing.
  const abi::InlineMap map{.head = std::uint64_t{4 << 20} << 32};
  const std::string json = R"(,{"version":3,"sources":["a.ts"],"mappings":"AAMA"})";
  std::string memory = std::string(sizeof(map.head), ' ') + "data:application/json;padding=";
  memory.resize(sizeof(map.head) + map.url_bytes() - json.size(), 'x');
  memory += json;
  std::memcpy(memory.data(), &map.head, sizeof(map.head));

  const ProcDir process = *ProcDir::Open(getpid());
  SharedFiles<Script> shared;
  ProcessScripts scripts(process, shared, [](auto&, auto& problem) { ADD_FAILURE() << problem; });
  const auto line_of_load = [&](int number) {
    std::ostringstream name;
    name << "file:///absent/a.ts?" << number << abi::kInlineMapFragment << std::hex
         << reinterpret_cast<std::uintptr_t>(memory.data()) << ',' << map.head;
    return scripts.Describe(std::array{ScriptFrame{.file = name.str(), .line = 1, .column = 1}})[0]
        .line;
  };

  for (int number = 1; number <= 8; ++number) EXPECT_EQ(line_of_load(number), 7);
  EXPECT_EQ(line_of_load(1), 7);
  EXPECT_EQ(shared.Count(), 8);

  EXPECT_EQ(line_of_load(9), 7);
  EXPECT_EQ(line_of_load(1), 7);
  EXPECT_EQ(shared.Count(), 1);
}

}  // namespace
}  // namespace loopwatch::stack
