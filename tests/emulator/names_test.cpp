// How functions and call paths are named to a reader.
#include <gmock/gmock.h>

#include "emulator/sites/plain_name.hpp"
#include "emulator/sites/site.hpp"

namespace weft {
namespace {

TEST(PlainName, ReadsAsItsAuthorWroteIt) {
  for (const auto& [symbol, name] : std::vector<std::pair<const char*, const char*>>{
           {"solve", "solve"},
           {"solve.constprop.0.cold", "solve"},
           {"main._omp_fn.1", "main"},
           {"memcpy@GLIBC_2.2.5", "memcpy"},
           {"__mp_bands_MOD_start", "mp_bands::start"},
           {"_QMphysicsPradiation", "physics::radiation"},
           {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
           {"_ZNK6SolverIdLi3EE4stepEv", "Solver<double, 3>::step"},
           {"_Z3sumIfET_PKS0_", "sum<float>"},
           {"_ZN12_GLOBAL__N_15relaxEv", "relax"},
           {"_ZN4GridclEii", "Grid::operator()"},
           {"_ZN4GridlsEi", "Grid::operator<<"},
           {"_ZZ4mainENKUliE_clEi", "main::{lambda#1}"},
           {"_ZNSt6vectorIdSaIdEE6resizeEm", "std::vector<double>::resize"},
           {"_ZSt16__introsort_loopIN9__gnu_cxx17__normal_iteratorIPdSt6vectorIdSaIdEEEElNS0_5__"
            "ops15_Iter_less_iterEEvT_S9_T0_T1_",
            "std::__introsort_loop<...>"},
           {"_Znot a symbol", "_Znot a symbol"}})
    EXPECT_EQ(plain_name(symbol), name);
}

std::shared_ptr<const Site> path_through(const std::vector<std::pair<const char*, int>>& frames) {
  std::shared_ptr<const Site> site;
  for (const auto& [function, line] : frames)
    site = std::make_shared<Site>(Site{.function = function,
                                       .place = "a.c:" + std::to_string(line),
                                       .line = line,
                                       .caller = site});
  return site;
}

TEST(DescribeCode, PlacesALibrarysFunctionByItsCallerInTheProgram) {
  const std::vector<PathFrame> path = {
      {"std::__sort<...>", "stl_algo.h:9"}, {"std::sort<...>", "stl_algo.h:5"}, {"rank", "a.cc:7"}};
  EXPECT_EQ(describe_code(path[0].function, path),
            "`std::__sort<...>` at stl_algo.h:9, called indirectly from `rank` at a.cc:7");
}

TEST(TellApart, ShowsTheFramesWherePathsPart) {
  const auto first = path_through({{"main", 1}, {"step", 10}, {"reduce", 40}, {"sum", 50}}),
             second = path_through({{"main", 1}, {"step", 11}, {"reduce", 40}, {"sum", 50}}),
             direct = path_through({{"main", 2}});
  EXPECT_THAT(tell_apart(std::array{*first, *second, *direct}),
              testing::ElementsAre("a.c:10 in step", "a.c:11 in step", "a.c:2 in main"));
}

}  // namespace
}  // namespace weft
