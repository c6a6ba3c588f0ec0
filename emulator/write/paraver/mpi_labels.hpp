// The labels of the mpi view.
#pragma once

#include "emulator/write/paraver/mpi_names.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// The labels and colours of Extrae's states.
std::string state_sections();
std::string line_label(const Site& site);

struct MpiLabels {
  const mpi::Run& run;
  const MpiUsage& usage;
  const MarkTypes& types;
  const MpiNames& numbers;
  const MarkNames& names;
  bool reads_all;
};
void write_mpi_pcf(const ViewFolder& folder, const MpiLabels& of);

}  // namespace weft
