// The labels of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_records.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// The values that name call sites, their functions, and files, as far as those are known so far.
class CallNumbers {
 public:
  void update(const mpi::Model& model);

  // Paraver's own tables of lines and of callers end at 446 and 500.
  StableNumbers lines{446}, functions{500}, files{9999};
  // By the common number of the site or the file.
  std::vector<int64_t> line_of{0}, function_of{0}, file_of{0};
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
