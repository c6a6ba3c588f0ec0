// A packed trace: the streams of one run in one file, with the names of their addresses.
#pragma once

#include "emulator/trace/trace.hpp"
#include "tracer/format/layout.hpp"

namespace weft {

// The streams follow it, and then the table of contents, in JSON, and a PackEnd.
struct PackStart {
  format::Magic magic = {'w', 'e', 'f', 't', 'p', 'a', 'c', 'k'};
};
struct PackEnd {
  uint64_t table_size;
  uint32_t table_checksum, version = 1;
};

struct Pack {
  static bool is_one(const fs::path& path);
  // It gives the trace its names and clock offsets, and tells what the run had lost before.
  static Pack open(const fs::path& path, Trace& trace, Anomalies& anomalies);

  std::vector<fs::path> paths() const;

  std::map<fs::path, FilePart> streams;  // As if the file were their folder.
};

}  // namespace weft
