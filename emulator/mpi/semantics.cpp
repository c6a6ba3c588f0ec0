#include "emulator/mpi/semantics.hpp"

#include <cctype>
#include <set>
#include <string>

namespace weft::mpi {
namespace {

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
                              name.starts_with("Start") || name.starts_with("Comm_idup");
  if (is_immediate) name = static_cast<char>(std::toupper(name[1])) + name.substr(2);
  if (name.ends_with("_init")) name.resize(name.size() - 5);

  const auto is_among = [&](const std::set<std::string>& names) { return names.contains(name); };
  if (name == "Barrier") semantics.flow = Flow::barrier;
  if (is_among({"Bcast", "Scatter", "Scatterv"})) semantics.flow = Flow::from_root;
  if (is_among({"Reduce", "Gather", "Gatherv"})) semantics.flow = Flow::to_root;
  if (is_among({"Scan", "Exscan"})) semantics.flow = Flow::prefix;
  if (name.starts_with("Neighbor")) semantics.flow = Flow::neighbours;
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
