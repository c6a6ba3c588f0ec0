#include "pmpi_wrappers/optional_functions.hpp"

#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/search_order.hpp"

namespace weft::pmpi {
namespace {

using Visibility = Library::Visibility;

// Whoever finds these takes the process's MPI for global, and looks for its objects there too.
bool is_probe(const Symbol& symbol) {
  return symbol.function == mpi::Function::MPI_Get_version_ ||
         symbol.function == mpi::Function::MPI_Get_library_version_;
}

}  // namespace

void export_optional_functions(const Libraries& all) {
  static constinit bool is_final = false;  // The lock of the loader's list guards it.
  if (is_final) return;
  const Libraries first = next_from_start(all);
  is_final = first.definer(platform::mpi_mark) != nullptr;
  const Library* opened_mpi = has_several_mpis(all) ? nullptr : all.definer(platform::mpi_mark);
  const auto visibility_of = [&](const Symbol& symbol) {
    if (is_final) return first.definer(symbol.name) != nullptr ? Visibility::all : Visibility::none;
    const bool is_shown =
        opened_mpi != nullptr && opened_mpi->defines(symbol.name) && !is_probe(symbol);
    return is_shown ? Visibility::all : Visibility::loader;
  };
  std::vector<Library::Export> exports;
  for (const Symbol& symbol : symbols) {
    if (symbol.is_optional) exports.push_back({symbol.name, visibility_of(symbol)});
  }
  own_library().change(exports);
}

}  // namespace weft::pmpi
