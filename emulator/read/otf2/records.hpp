// An OTF2 archive's definitions and events as plain data, as far as weft uses them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tracer/events/mpi_functions.hpp"

namespace weft::otf2 {

constexpr uint32_t undefined = UINT32_MAX;

// What weft's own export says in parameter events, since OTF2 has no record for it, or none that
// Scalasca accepts. All but a sample describe the call that they are in.
#define WEFT_OTF2_PARAMETERS(ROW)                 \
  ROW(sample, "sample, in ns of CPU time")        \
  ROW(communicator, "collective on communicator") \
  ROW(request, "begins collective request")       \
  ROW(completes, "completes collective request")  \
  ROW(sent, "bytes sent or written")              \
  ROW(received, "bytes received or read")         \
  ROW(window, "uses window")                      \
  ROW(target, "target rank in the window")        \
  ROW(exclusive, "locks the window exclusively")  \
  ROW(needs, "needs world rank")                  \
  ROW(needed_by, "is needed by world rank")
#define WEFT_ROW(name, title) name,
enum class Parameter : uint8_t { WEFT_OTF2_PARAMETERS(WEFT_ROW) };
#undef WEFT_ROW
#define WEFT_ROW(name, title) title,
inline constexpr std::array parameter_names = {WEFT_OTF2_PARAMETERS(WEFT_ROW)};
#undef WEFT_ROW

struct Region {
  enum class Role : uint8_t {
    plain,
    function,  // It is a frame of call paths.
    unseen,    // The measurement's own.
    mpi,
    // OpenMP's.
    parallel,
    barrier,
    implicit_barrier,
    taskwait,
    task,
    critical,
    runtime_call,
  };
  std::string name, symbol, file;
  Role role = Role::unseen;
  mpi::Function function{};
};

struct Communicator {
  std::string name;
  std::array<uint32_t, 2> groups{undefined, undefined};  // The second of an intercommunicator.
};

struct Group {
  std::vector<uint64_t> ranks;  // In the world.
  bool is_self = false;
  bool names_world_ranks = false;  // Events on its communicators do.
};

struct Metric {
  enum class Kind : uint8_t { other, counter, value };
  std::string name;
  Kind kind = Kind::other;
};

struct Location {
  uint64_t id;
  uint32_t process;
  uint64_t events;
  bool is_thread;
};

// A place in a region, and the one that called it.
struct Context {
  uint32_t region = undefined, place = undefined, caller = undefined;
};

struct Place {
  std::string file;
  int line = 0;
};

// The maps are by the archive's ids.
struct Definitions {
  template <class Item>
  using ById = absl::flat_hash_map<uint32_t, Item>;

  int64_t start_date = 0;  // Seconds since 1970, or 0.
  std::vector<Location> locations;
  ById<std::string> hosts;      // By process.
  std::vector<uint64_t> ranks;  // A location of each.
  ById<Region> regions;
  ById<Group> groups;                              // MPI's.
  std::map<uint32_t, Communicator> communicators;  // Likewise.
  ById<uint32_t> windows;                          // Their communicators.
  std::map<uint32_t, Metric> metrics;
  ById<Context> contexts;
  ById<Place> places;
};

struct Record {
  enum class Kind : uint8_t {
    // The subject is a region.
    enter,
    leave,
    // The subject is a peer, or a root.
    send,
    receive,
    post,
    ends_send,
    cancelled,
    begins_collective,
    collective,
    // The handle is a window, and the subject a target or a group.
    makes_window,
    uses_window,
    locks_window,
    synchronises_group,
    // The subject is a Parameter, a metric or a lock.
    parameter,
    metric,
    acquires_lock,
    releases_lock,
    fork,
    join,
    sample,
    flush,
    recording,
    program,
    other,
  };

  Kind kind{};
  uint32_t subject = undefined;
  uint32_t handle = undefined;  // A communicator, or a window.
  int32_t tag = 0;
  // Bytes sent, a value, a sample's CPU time or 0, a flush's end, or 1 for on and for exclusive.
  int64_t amount = 0;
  int64_t received = 0;
  uint64_t request = 0;                             // From 1.
  uint32_t context = undefined, place = undefined;  // Whence a region is entered or sampled.
  std::string_view text;  // A collective's operation, a command line, or what else the record is.
  int64_t time = 0;       // Nanoseconds.
};

}  // namespace weft::otf2
