// The labels and ready configurations of the mpi view.
#pragma once

#include "emulator/mpi/model.hpp"
#include "emulator/write/paraver/mpi_records.hpp"

namespace weft {

// Gives the sites in one function the same number, as far as they are known so far.
class FunctionNumbers {
 public:
  void update(const Sites& sites);
  const std::vector<int64_t>& by_site() const { return by_site_; }
  const std::map<std::string, int64_t>& by_name() const { return by_name_; }

 private:
  std::vector<int64_t> by_site_{0};
  std::map<std::string, int64_t> by_name_;
};

// The labels and colours of Extrae's states.
std::string state_sections();

void write_mpi_pcf(const fs::path& path, const mpi::Model& model,
                   const mpi::Communicators& communicators, const MpiRecords& records,
                   const FunctionNumbers& functions, bool reads_all);
void write_mpi_cfgs(const fs::path& folder);

}  // namespace weft
