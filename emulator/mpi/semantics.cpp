#include "emulator/mpi/semantics.hpp"

#include <cctype>
#include <set>
#include <string>

namespace weft::mpi {
namespace {

// Of a split collective, the first half counts.
bool is_collective_on_file(const std::string& name) {
  static const std::set<std::string> others = {"File_close", "File_sync", "File_set_view",
                                               "File_set_size", "File_preallocate"};
  return name.starts_with("File_") && (name.ends_with("_all") || name.ends_with("_ordered") ||
                                       name.ends_with("_begin") || others.contains(name));
}

// The standard's names are regular: Ibcast and Bcast_init are forms of Bcast.
Semantics derive(Function function) {
  const FunctionSpec& spec = spec_of(function);
  std::string name(base_name(function));
  Semantics semantics;
  semantics.starts_mpi = name == "Init" || name == "Init_thread" || name == "Session_init";
  semantics.waits_for_any = name == "Waitany" || name == "Waitsome";
  semantics.communicates = spec.family == Family::collectives ||
                           spec.family == Family::asynchronous ||
                           spec.family == Family::point_to_point;
  const bool is_immediate = name.starts_with('I') && semantics.communicates;
  semantics.returns_at_once = is_immediate || spec.kind != Kind::ordinary ||
                              name.starts_with("Start") || name.starts_with("Comm_idup") ||
                              name.starts_with("File_i");
  if (is_immediate) name = static_cast<char>(std::toupper(name[1])) + name.substr(2);
  if (name.ends_with("_init")) name.resize(name.size() - 5);

  const auto is_among = [&](const std::set<std::string>& names) { return names.contains(name); };
  if (name == "Barrier") semantics.flow = Flow::barrier;
  if (is_among({"Bcast", "Scatter", "Scatterv"})) semantics.flow = Flow::from_root;
  if (is_among({"Reduce", "Gather", "Gatherv"})) semantics.flow = Flow::to_root;
  if (is_among({"Scan", "Exscan"})) semantics.flow = Flow::prefix;
  if (name.starts_with("Neighbor")) semantics.flow = Flow::neighbours;
  if (name.starts_with("Win_create") || name.starts_with("Win_allocate"))
    semantics.flow = Flow::window_creation;
  if (name == "Win_free") semantics.flow = Flow::window_freeing;
  if (name == "Win_fence") semantics.flow = Flow::fence;
  if (is_collective_on_file(name) || name == "File_open") semantics.flow = Flow::file;
  semantics.joins_its_handle = is_among({"Win_free", "Win_fence"}) || is_collective_on_file(name);
  semantics.relays_whole = is_among({"Bcast", "Reduce", "Allreduce", "Scan", "Exscan"});
  semantics.has_one_count = is_among({"Allreduce", "Allgather", "Alltoall"});
  if (name == "Ssend") semantics.send_mode = SendMode::synchronous;
  if (name == "Bsend") semantics.send_mode = SendMode::buffered;
  semantics.operation = name;
  return semantics;
}

}  // namespace

const Semantics& semantics_of(Function function) {
  static const auto table = [] {
    std::array<Semantics, function_limit> all;
    for (size_t id = 1; id < all.size(); ++id) all[id] = derive(static_cast<Function>(id));
    return all;
  }();
  return table[static_cast<size_t>(function)];
}

}  // namespace weft::mpi
