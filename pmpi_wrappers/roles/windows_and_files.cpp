#include "pmpi_wrappers/roles/windows_and_files.hpp"

#include <numeric>

namespace weft::pmpi::WEFT_ABI {

void record_partners(MPI_Group group, MPI_Win window, bool are_needed) {
  int size = 0;
  MPI_Group all{};
  WEFT_PMPI(Group_size)(group, &size);
  if (size == 0 || WEFT_PMPI(Win_get_group)(window, &all) != MPI_SUCCESS) return;
  constexpr int batch = 64;
  for (int first = 0; first < size; first += batch) {
    const int count = std::min(size - first, batch);
    std::array<int, batch> ranks{}, in_window{};
    std::iota(ranks.begin(), ranks.end(), first);
    WEFT_PMPI(Group_translate_ranks)(group, count, ranks.data(), all, in_window.data());
    for (const int rank : std::span(in_window).first(count))
      append_fact(event::Partner{peer_of(rank), are_needed ? 1U : 0U});
  }
  WEFT_PMPI(Group_free)(&all);
}

}  // namespace weft::pmpi::WEFT_ABI
