// Numbers the sites, files and windows that the mpi view names.
//
// A name's number can depend on those before it. So names are added in the order of the file,
// which is the same however the work is divided.
#pragma once

#include <absl/container/node_hash_map.h>

#include <mutex>

#include "emulator/trace/stable_numbers.hpp"
#include "emulator/write/paraver/mpi_records.hpp"

namespace weft {

// By its common number in some model.
struct MpiName {
  enum Kind : uint8_t { call, sample, file, window, kinds };
  Kind kind;
  uint32_t id;
};

// Gives `take` the kind of each name in the record, and the value that holds its id.
void for_each_name(auto& record, auto take) {
  auto& values = record.values;
  if (record.kind == MpiRecord::Kind::segment)
    return take(MpiName::call, values[segment_field::site]);
  if (record.kind != MpiRecord::Kind::pairs) return;
  if (record.names_caller()) return take(MpiName::call, values[1]);
  if (record.is_sample()) return take(MpiName::sample, values[1]);
  for (size_t i = 0; i < 6 && values[i] != 0; i += 2) {
    if (values[i] == extrae::file) take(MpiName::file, values[i + 1]);
    if (values[i] == extrae::window) take(MpiName::window, values[i + 1]);
  }
}

// How a name is written in a line of events.
struct Spelling {
  std::string text;
  int64_t function = 0, line = 0;  // Of a site's innermost frame.
};

// The values that name the frames of calls or of samples.
class FrameNumbers {
 public:
  // The types of the innermost frame, and how many frames of a path are written.
  FrameNumbers(int64_t function_type, int64_t line_type, int max_levels)
      : function_type_(function_type), line_type_(line_type), max_levels_(max_levels) {}

  Spelling add(const Site& site);

  // Paraver's own tables of lines and of callers end at 446 and 500.
  StableNumbers lines{446}, functions{500};
  std::map<int64_t, std::string> line_labels;
  int levels = 1;  // The most that a path has.

 private:
  int64_t function_type_, line_type_;
  int max_levels_;
};

class MpiNames {
 public:
  explicit MpiNames(const Trace& trace);

  // A model, and the whole run's ids for its communicators if it has others.
  struct Source {
    const mpi::Model& model;
    std::span<const CommId> comms;
  };
  enum class IfNew : uint8_t { add, leave };
  // Any thread may call it. The result never moves, and is null for a new name that is left.
  const Spelling* spell(const Source& source, MpiName name, IfNew if_new);

  FrameNumbers calls, samples;
  StableNumbers files{9999};
  std::vector<CommId> windows;  // The communicator of each, from number 1.

 private:
  std::mutex mutex_;
  absl::node_hash_map<Site, Spelling> of_calls_, of_samples_;
  absl::node_hash_map<std::string, Spelling> of_files_;
  absl::node_hash_map<std::pair<CommId, uint64_t>, Spelling> of_windows_;
};

// The spellings of one model's names, as far as they have been looked up.
class Spellings {
 public:
  struct Use {
    int64_t time;
    MpiName name;
  };

  // Makes room for the model's new names. False if all have their spelling.
  bool lacks_any(const mpi::Model& model);
  // The first use of each name that lacks it, in the order of the file.
  std::vector<Use> find_lacking(const std::vector<MpiRecord>& records) const;
  void set(MpiName name, const Spelling& spelling);

  const Spelling* operator[](MpiName name) const { return by_kind_[name.kind][name.id]; }
  size_t longest() const { return longest_; }
  size_t count() const { return count_; }

 private:
  std::array<std::vector<const Spelling*>, MpiName::kinds> by_kind_;
  size_t longest_ = 0, count_ = 0;
};

}  // namespace weft
