// The labels of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_records.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// The values that name the frames of calls or of samples, as far as those are known so far.
class FrameNumbers {
 public:
  // The types of the innermost frame, and how many frames of a path are written.
  FrameNumbers(int64_t function_type, int64_t line_type, int max_levels)
      : function_type_(function_type), line_type_(line_type), max_levels_(max_levels) {}

  void update(std::span<const Site> sites);

  // Paraver's own tables of lines and of callers end at 446 and 500.
  StableNumbers lines{446}, functions{500};
  std::map<int64_t, std::string> line_labels;
  int levels = 1;  // The most that a path has.
  // By the common number of the site: its innermost frame, and the events that give its path.
  std::vector<std::pair<int64_t, int64_t>> function_and_line{{}};
  std::deque<std::string> events{""};

 private:
  int64_t function_type_, line_type_;
  int max_levels_;
};

class CallNumbers {
 public:
  explicit CallNumbers(const Trace& trace);
  void update(const mpi::Model& model);

  FrameNumbers calls, samples;
  StableNumbers files{9999};
  std::vector<int64_t> file_of{0};  // By the common number.
};

// The labels and colours of Extrae's states.
std::string state_sections();

struct MpiLabels {
  const mpi::Run& run;
  const mpi::Model& model;  // The one that has read furthest.
  const MpiRecords& records;
  const CallNumbers& numbers;
  const MarkNames& names;
  bool reads_all;
};
void write_mpi_pcf(const ViewFolder& folder, const MpiLabels& of);

}  // namespace weft
