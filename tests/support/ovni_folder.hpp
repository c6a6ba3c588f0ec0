// Writes small ovni traces, and reads back the timelines that they convert to.
#pragma once

#include <map>
#include <vector>

#include "emulator/trace/anomalies.hpp"
#include "tests/support/scratch_folder.hpp"

namespace weft::test {

struct OvniEvent {
  int64_t time;
  std::string code;
  std::vector<int32_t> payload;
  std::string text;  // Makes it a jumbo event.
};

using Steps = std::vector<std::pair<int64_t, int64_t>>;  // Times and values.

class OvniFolder : public ScratchFolder {
 public:
  // The thread is in process 1 of a loom with two CPUs. `more` adds members to the "ovni" object.
  void add_thread(int tid, const std::vector<OvniEvent>& events, const std::string& more = "",
                  const std::string& loom = "node");
  void convert(Anomalies& anomalies);
  Steps steps(const std::string& view, int row, int type) const;

  bool breakdowns = false;
};

}  // namespace weft::test
