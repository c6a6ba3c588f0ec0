// Asks Open MPI 4 which variables its parameters tell it to export.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weft::launchers {

struct OrteLists {
  std::optional<std::string> list;  // mca_base_env_list.
  bool list_is_fixed = false;       // By the site's override file.
  char delimiter = ';';             // Of `list`.
  std::string from_files;           // The "-x" lines of parameter files, with ";" between.
};

// To be called in mpirun, before its main. `parameters` are the names and values that its options
// set. Returns nothing if Open MPI gives no answer.
std::optional<OrteLists> ask_orte(
    const std::vector<std::pair<std::string, std::string>>& parameters);

}  // namespace weft::launchers
