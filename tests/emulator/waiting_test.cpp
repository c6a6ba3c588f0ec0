// Each MPI function has a rule of what can hold it up.
#include <gmock/gmock.h>

#include "emulator/analysis/inspect/snapshot.hpp"
#include "tests/support/script.hpp"

namespace weft::test {
namespace {

TEST(Waiting, EveryFunctionHasARule) {
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    const auto function = static_cast<mpi::Function>(id);
    EXPECT_NE(mpi::semantics_of(function).waiting, mpi::Waiting::unassigned)
        << mpi::spec_of(function).name();
  }
}

// By the standard's appendix on semantic properties, these are the ones that are not local.
bool may_block(mpi::Function function) {
  static const testing::Matcher<std::string> is_listed = testing::MatchesRegex(
      "Init|Init_thread|Finalize|Session_finalize|[SR]?[sS]end|Recv|Sendrecv.*|M?[pP]robe|Wait.*|"
      "Buffer_(detach|flush)|(Comm|Session)_(detach|flush)_buffer|"
      "(Neighbor_)?[aA]ll(gather|toall|reduce).*|Barrier.*|Bcast.*|Gather.*|Scatter.*|(Ex)?[sS]can."
      "*|"
      "Reduce|Reduce_init|Reduce_scatter.*|"
      "Comm_(dup.*|create|create_group|create_from_group|split.*|free|disconnect|set_info|accept|"
      "connect|join|spawn.*)|Intercomm_.*|Cart_(create|sub)|(Dist_g|G)raph_create.*|"
      "Win_(create|create_dynamic|allocate.*|free|set_info|fence|start|complete|wait|(un)?lock.*|"
      "flush.*)|"
      "File_(open|close|sync|preallocate|seek_shared|set_(size|view|info|atomicity)|"
      "(read|write)(_at)?_(all|ordered).*)");
  return is_listed.Matches(std::string(mpi::base_name(function)));
}

// With only its name recorded, the trace cannot show whom a call waits for.
TEST(Waiting, OfNoBlockingCallIsItSaidThatNothingWaits) {
  size_t blocking = 0;
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    const auto function = static_cast<mpi::Function>(id);
    if (!may_block(function)) continue;
    ++blocking;
    Script run(2);
    run.ranks[0].enter(function, 10);
    run.kill();
    const Snapshot snapshot = take_snapshot(run.open(run.anomalies), {}, false, run.anomalies);
    EXPECT_THAT(snapshot.findings.back(),
                testing::ContainsRegex("No rank is known to wait|1 of 2 ranks waits"))
        << mpi::spec_of(function).name();
  }
  EXPECT_GT(blocking, 200);
}

}  // namespace
}  // namespace weft::test
