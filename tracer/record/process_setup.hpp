// What all streams of a process share: where their files go and what they say of the process.
#pragma once

#include "tracer/format/encoder.hpp"
#include "tracer/record/buffer_file.hpp"
#include "tracer/record/journal.hpp"

namespace weft::record {

struct ProcessSetup {
  // Reads the settings and joins the run. Throws std::system_error.
  explicit ProcessSetup(bool is_rank);

  // What the launcher says of a rank. MPI has the last word, but a process may die before it
  // speaks.
  format::Attributes launch_attributes() const;

  const Launch launch;
  const format::Anchor start;
  const uint32_t buffer_size;
  const int cpus;
  ProcessFiles files;
  BufferPlaces buffer_places;
  format::Attributes attributes;
  const int64_t event_cost;
  Journal journal;
};

// Whether the process started in it.
bool is_first_directory(std::string_view path);

}  // namespace weft::record
