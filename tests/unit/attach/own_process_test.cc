// The parts that need a real process, tried on this one.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "agent/attach/perf_events.h"
#include "agent/attach/program.h"

namespace loopwatch::attach {
namespace {

class OwnProcess : public testing::Test {
 protected:
  std::unique_ptr<Target> target_ =
      Target::Open(getpid(), std::make_shared<ProcDir>(UniqueFd(open("/proc/self", O_PATH))));
};

TEST_F(OwnProcess, ATripwireIsQuietAsSoonAsALoopWithTwoWaysToPollStops) {
  const std::array sites = {reinterpret_cast<Address>(&getppid),
                            reinterpret_cast<Address>(&getpgrp)};
  auto wire = Tripwire::Open(*target_, static_cast<std::uint32_t>(gettid()), sites);
  ASSERT_TRUE(wire);
  const auto stayed_quiet = [&wire] { return wire && wire->StayedQuiet(); };
  // The loop takes up its second way only later.
  for (int look = 0; look < 100; ++look) {
    getppid();
    if (look > 5) getpgrp();
    EXPECT_FALSE(stayed_quiet());
  }
  EXPECT_TRUE(stayed_quiet());
  getpgrp();
  EXPECT_FALSE(stayed_quiet());
  EXPECT_TRUE(stayed_quiet());
}

TEST_F(OwnProcess, ProgramsThatShareAFileEachFindItsSymbolsWhereTheyMapIt) {
  constexpr Address kShift = 1 << 20;
  std::vector<stack::Mapping> mappings = target_->Mappings();
  Program here(*target_, mappings);
  for (stack::Mapping& mapping : mappings) {
    mapping.begin += kShift;
    mapping.end += kShift;
  }
  Program elsewhere(*target_, mappings);
  EXPECT_EQ(here.Find("syscall"), reinterpret_cast<Address>(&syscall));
  EXPECT_EQ(elsewhere.Find("syscall"), here.Find("syscall") + kShift);
  EXPECT_FALSE(here.IsNode());
}

}  // namespace
}  // namespace loopwatch::attach
