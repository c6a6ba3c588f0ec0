// The datatypes of a run: their sizes, names and how they were built.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "emulator/trace/trace.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/events/mpi_functions.hpp"

namespace weft::mpi {

using TypeId = uint32_t;  // 0 is a datatype that the trace does not define.

struct Datatype {
  std::string name;
  std::string layout;  // The call that built it, as in "MPI_Type_vector(3, 2, 4, MPI_INT)".
  int64_t size = unknown_bytes, extent = 0;

  std::string label() const { return !name.empty() ? name : !layout.empty() ? layout : "unknown"; }
  auto operator<=>(const Datatype&) const = default;
};

// Equal datatypes of all processes share one entry.
class Datatypes {
 public:
  explicit Datatypes(const Trace& trace);

  // Takes the facts and definitions about datatypes, with the call that they are in.
  void apply(ThreadId thread, Rule rule, Bytes payload, Function call);

  TypeId find(ProcessId process, uint64_t handle) const {
    const auto found = handles_.find({process, handle});
    return found == handles_.end() ? 0 : found->second;
  }
  const Datatype& operator[](TypeId id) const { return *all_[id]; }
  size_t size() const { return all_.size(); }

 private:
  // The arguments of a constructor, as they come.
  struct Arguments {
    std::string text;
    int64_t items_to_come = 0, items_left_out = 0;
    void add(const std::string& item);
    void open_list(int64_t length, int64_t recorded);
  };

  void define(ThreadId thread, Bytes payload, Function call);
  TypeId intern(Datatype type);

  const Trace& trace_;
  std::map<Datatype, TypeId> ids_;
  std::vector<const Datatype*> all_;
  absl::flat_hash_map<std::pair<ProcessId, uint64_t>, TypeId> handles_;
  std::vector<Arguments> arguments_;  // By thread.
};

}  // namespace weft::mpi
