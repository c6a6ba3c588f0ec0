// Follows a process's communicators, datatypes, windows and files.
#pragma once

#include <bitset>

#include "tracer/events/tag_counts.hpp"
#include "tracer/ledger/script.hpp"

namespace weft::ledger {

// A process's side of an envelope, without the communicator and the tag.
struct Route {
  int32_t peer = 0;
  uint32_t lane = 0;  // As in the emulator's Envelope.
  bool sends = false;

  auto operator<=>(const Route&) const = default;
};

// A reader names a communicator as the n-th that was made in some way, such as from one parent.
// So each needs its ancestors, and the last of each way tells how far the count has come.
struct Comm : Carried {
  static constexpr size_t name = 0, freeing = 1;  // Among its needs.

  struct Way {
    uint64_t count = 0;
    Comm* last = nullptr;
  };

  uint64_t handle = 0;
  bool is_going = false, is_freed = false, is_uncounted = false;
  uint64_t collectives = 0;
  uint32_t open_wildcards = 0;
  Way children;
  Map<std::array<uint64_t, 3>, Way> groups;
  Map<std::pair<Route, int32_t>, uint32_t> lanes;
  Vector<mpi::TagCount<Route>> past_messages;  // Of envelopes that have been put aside.
};

// It needs its name, its commit, its bases, and each further call that has given out its handle.
struct Type : Carried {
  static constexpr size_t name = 0, commit = 1;

  int64_t size = 0;
  int32_t references = 1;
  bool is_predefined = false;
};

// A member's part in a collective operation.
struct Part {
  Comm* comm = nullptr;
  uint64_t operation = 0, start = 0;
};

class Objects {
 public:
  Objects();

  // One about communicators, or the name of a datatype, or a predefined one.
  void define(const Origin& at, const format::Record& record);
  // A call that has taken effect.
  Part take(const Origin& call, const Facts& facts);
  void take_datatypes(const Origin& call, const Facts& facts);

  [[gnu::always_inline]] Comm* comm(uint64_t handle) { return comms_.find(handle); }
  [[gnu::always_inline]] Type* type(uint64_t handle) { return types_.find(handle); }

  // Writes the call, for which the facts must have its numbers.
  void carry(Script& script, const Origin& call, const Part& part, Bytes facts, bool owes_bytes);
  // For counts. They follow its definition, where its handle is sure to mean it.
  static Records& about(Script& script, const Comm& comm);
  // After all else has said what it needs.
  void write(Script& script);
  // Forgets what that has not needed.
  void sweep();
  std::span<Comm* const> comms() const { return all_comms_; }
  size_t count() const { return all_.size(); }

 private:
  struct KeptCall {
    Origin origin;  // Without a function if there is none.
    Records facts;
    uint64_t start = 0;
  };
  // A window or a file.
  struct Shared : Carried {
    uint64_t handle = 0;
    Part made;
    KeptCall making, last_collective, access, exposure;
    Map<int32_t, KeptCall> locks;  // By target.
    Map<std::pair<int32_t, uint32_t>, uint64_t> epochs;
    uint64_t starts = 0;
  };

  template <class Object>
  Object* make(const Origin& at);
  Comm* add_comm(const Origin& at, uint64_t handle);
  void add_made(const Origin& at, const format::Record& record, Comm* parent, Comm::Way* way);
  void define_type(const Origin& call, const Facts& facts, const format::Record& record);
  void free(const event::Free& fact);
  void add_shared(const Origin& call, const Facts& facts, const Part& part);
  Part use(Shared& shared, const Origin& call, const Facts& facts);
  void write(Script& script, Shared& shared);

  std::bitset<mpi::function_limit> joins_its_handle_;
  Vector<std::unique_ptr<Carried>> all_;
  Vector<Carried*> lasting_;
  Vector<Comm*> all_comms_;
  Map<std::array<uint64_t, 3>, Comm::Way> groups_without_parent_;
  // A freed handle stays until a checkpoint, since another thread's call may still use it.
  Index<uint64_t, Comm> comms_;
  Index<uint64_t, Type> types_;
  Index<uint64_t, Shared> windows_, files_;
};

}  // namespace weft::ledger
