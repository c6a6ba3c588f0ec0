#include "emulator/mpi/semantics.hpp"

#include <fnmatch.h>

#include <cctype>
#include <set>
#include <sstream>
#include <string>

namespace weft::mpi {
namespace {

// The first row that has a pattern for a function's base name gives its rule.
constexpr std::pair<Waiting, const char*> rules_by_name[] = {
    {Waiting::unseen,
     "Init Init_thread Session_init Session_finalize Abort Unlisted Comm_accept Comm_connect "
     "Comm_join Comm_spawn* Comm_set_info Win_set_info Intercomm_create_from_groups *_port "
     "Lookup_name Publish_name Unpublish_name File_read File_read_at File_read_shared File_write "
     "File_write_at File_write_shared File_delete File_get_size File_get_position_shared "
     "Comm_agree Comm_shrink Stream_send Stream_recv Stream_comm_* Threadcomm_* *_enqueue"},
    {Waiting::finalize, "Finalize"},
    {Waiting::leaders, "Intercomm_create"},
    {Waiting::members, "Comm_create_group Comm_create_from_group"},
    {Waiting::freeing, "Comm_free Comm_disconnect"},
    {Waiting::buffer, "Buffer_detach Buffer_flush *_detach_buffer *_flush_buffer"},
    {Waiting::split_collective, "File_*_end"},
    {Waiting::epoch,
     "Put Get Accumulate Get_accumulate Fetch_and_op Compare_and_swap Rput Rget Raccumulate "
     "Rget_accumulate Win_start Win_complete Win_wait Win_lock* Win_unlock* Win_flush*"},
    {Waiting::parts,
     "Send Ssend Rsend Recv Sendrecv* Probe Mprobe Mrecv Wait* Comm_dup* Comm_create Comm_split* "
     "Intercomm_merge Cart_create Cart_sub Graph_create Dist_graph_create* Win_create "
     "Win_create_dynamic Win_allocate* Win_fence Win_free File_open"},
    {Waiting::nothing,
     "Bsend Cancel Test_cancelled Pready* *_attach* *_iflush* Async_* Stream_* Stop_* Get_* *_get "
     "*_get_* *_set_* T_* Abi_* Query_* GPU_* *_errhandler* *_keyval *_delete_attr Group_* "
     "Initialized Finalized Is_thread_main Pcontrol Comm_rank Comm_size Comm_compare Comm_group "
     "Comm_remote_* Comm_test_* Comm_*revoke* Comm_*fail* *_mem Win_post Win_sync Win_detach "
     "Win_shared_query File_seek Cart_coords Cart_rank Cart_shift *_map Dims_create *_neighbors* "
     "Topo_test"},
};

bool has_pattern_for(const char* patterns, const std::string& name) {
  std::istringstream words(patterns);
  for (std::string pattern; words >> pattern;) {
    if (fnmatch(pattern.c_str(), name.c_str(), 0) == 0) return true;
  }
  return false;
}

// Where the function's kind or family says it all, it needs no name in the table.
Waiting waiting_of(Function function, const Semantics& semantics) {
  using enum Family;
  const FunctionSpec& spec = spec_of(function);
  const std::string name(base_name(function));
  if (spec.kind == Kind::poll) return Waiting::polls;
  if (spec.kind == Kind::persistent && spec.family == collectives) return Waiting::members;
  if (semantics.returns_at_once || name == "Comm_iagree") return Waiting::nothing;
  if (semantics.joins_its_handle) return Waiting::parts;
  for (const Family local : {keys, operations, requests, info, errors, datatypes}) {
    if (spec.family == local) return Waiting::nothing;
  }
  for (const auto& [waiting, patterns] : rules_by_name) {
    if (has_pattern_for(patterns, name)) return waiting;
  }
  return spec.family == collectives ? Waiting::parts : Waiting::unassigned;
}

// The standard's names are regular: Ibcast and Bcast_init are forms of Bcast.
Semantics derive(Function function) {
  const FunctionSpec& spec = spec_of(function);
  std::string name(base_name(function));
  Semantics semantics;
  semantics.starts_mpi = starts_mpi(function);
  semantics.waits_for_any = name == "Waitany" || name == "Waitsome";
  semantics.communicates = spec.family == Family::collectives ||
                           spec.family == Family::asynchronous ||
                           spec.family == Family::point_to_point;
  const bool is_immediate = name.starts_with('I') && semantics.communicates;
  semantics.returns_at_once = returns_at_once(function);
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
  semantics.joins_its_handle = joins_its_handle(function);
  if ((semantics.joins_its_handle && name.starts_with("File_")) || name == "File_open")
    semantics.flow = Flow::file;
  semantics.relays_whole = is_among({"Bcast", "Reduce", "Allreduce", "Scan", "Exscan"});
  semantics.has_one_count = is_among({"Allreduce", "Allgather", "Alltoall"});
  if (name == "Ssend") semantics.send_mode = SendMode::synchronous;
  if (name == "Bsend") semantics.send_mode = SendMode::buffered;
  semantics.waiting = waiting_of(function, semantics);
  semantics.accesses_window = semantics.waiting == Waiting::epoch && !name.starts_with("Win_");
  semantics.operation = name;
  return semantics;
}

}  // namespace

[[gnu::noinline]] const std::array<Semantics, function_limit>& all_semantics() {
  static const auto table = [] {
    std::array<Semantics, function_limit> all;
    for (size_t id = 1; id < all.size(); ++id) all[id] = derive(static_cast<Function>(id));
    return all;
  }();
  return table;
}

}  // namespace weft::mpi
