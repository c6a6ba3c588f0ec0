// The datatypes of a run: their sizes, names and how they were built.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "emulator/mpi/signatures.hpp"
#include "emulator/trace/trace.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/events/mpi_functions.hpp"

namespace weft::mpi {

using TypeId = uint32_t;  // 0 is a datatype that the trace does not define.

struct Datatype {
  std::string name;
  std::string layout;  // The call that built it, as in "MPI_Type_vector(3, 2, 4, MPI_INT)".
  int64_t size = unknown_bytes, extent = 0;
  Signature signature;
  // Where its data lie, from the first byte up to and without the last.
  std::optional<std::pair<int64_t, int64_t>> bounds;

  std::string label() const { return !name.empty() ? name : !layout.empty() ? layout : "unknown"; }
  auto operator<=>(const Datatype&) const = default;
};

enum class Standing : uint8_t { usable, null, uncommitted, freed };

// Equal datatypes of all processes share one entry.
class Datatypes {
 public:
  explicit Datatypes(const Trace& trace);

  // Takes the facts and definitions about datatypes, with the call that they are in. Returns
  // whether the program has thereby got a handle that it should free.
  bool apply(ThreadId thread, Rule rule, Bytes payload, Function call);

  void free(ProcessId process, uint64_t handle);

  TypeId find(ProcessId process, uint64_t handle) const {
    const auto found = handles_.find({process, handle});
    return found == handles_.end() ? 0 : found->second.id;
  }
  Standing standing_of(ProcessId process, uint64_t handle) const;
  const Signatures& signatures() const { return signatures_; }
  const Datatype& operator[](TypeId id) const { return *all_[id]; }
  size_t size() const { return all_.size(); }

 private:
  // The arguments of a constructor, as they come.
  struct Arguments {
    std::string text;
    int64_t items_to_come = 0, items_left_out = 0;
    uint64_t base = 0;
    std::vector<Signature> blocks;  // Of a struct.
    std::optional<std::pair<int64_t, int64_t>> bounds;
    void add(const std::string& item);
    void open_list(int64_t length, int64_t recorded);
  };

  // MPI may give out one handle several times, and each is freed once.
  struct Entry {
    TypeId id = 0;
    int32_t references = 0;
    bool is_committed = true, is_predefined = false;
  };

  bool define(ThreadId thread, Bytes payload, Function call);
  Signature signature_of(const Arguments& arguments, ProcessId process, int64_t size,
                         Function call);
  TypeId intern(Datatype type);

  const Trace& trace_;
  std::map<Datatype, TypeId> ids_;
  std::vector<const Datatype*> all_;
  absl::flat_hash_map<std::pair<ProcessId, uint64_t>, Entry> handles_;
  Signatures signatures_;
  std::vector<Arguments> arguments_;  // By thread.
};

}  // namespace weft::mpi
