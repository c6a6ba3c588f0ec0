// Which line of a table of clock offsets a host gets.
#include "emulator/clocks/offsets.hpp"

#include <gmock/gmock.h>

#include "emulator/files/output_file.hpp"
#include "tests/support/scratch_folder.hpp"

namespace weft::test {
namespace {

// The table's hosts have the offsets 1, 2 and so on.
std::vector<int64_t> offsets_of(const std::vector<std::string>& looms,
                                const std::vector<std::string>& hosts,
                                Format format = Format::weft) {
  const ScratchFolder folder;
  Trace trace{.format = format, .folder = folder.path()};
  for (const std::string& name : looms) trace.looms.push_back({name});
  std::string table;
  for (int number = 0; const std::string& host : hosts)
    table += fmt::format("0 {} {} 0 0\n", host, ++number);
  write_file(folder.path() / "clock-offsets.txt", table);
  Anomalies anomalies;
  set_clocks(trace, {}, anomalies);
  std::vector<int64_t> offsets;
  offsets.reserve(looms.size());
  for (const Loom& loom : trace.looms) offsets.push_back(loom.clock.offset);
  return offsets;
}

TEST(Offsets, HostsThatDifferAfterTheFirstDotStayApart) {
  using testing::ElementsAre;
  EXPECT_THAT(offsets_of({"10.0.0.2", "10.0.0.1", "10.0.0.12"}, {"10.0.0.1", "10.0.0.2"}),
              ElementsAre(2, 1, 0));
  EXPECT_THAT(offsets_of({"n1.east", "n1.west", "n1.north"}, {"n1.west", "n1.east"}),
              ElementsAre(2, 1, 0));
  EXPECT_THAT(offsets_of({"10.0.0.1.7", "10.0.0.2.7"}, {"10.0.0.1"}, Format::ovni),
              ElementsAre(1, 0));
}

TEST(Offsets, ADomainMayBeLeftOutOnEitherSideIfThatIsNotAmbiguous) {
  EXPECT_THAT(offsets_of({"a.site", "b", "c"}, {"a", "b.site", "c.east", "c.west"}),
              testing::ElementsAre(1, 2, 0));
}

}  // namespace
}  // namespace weft::test
