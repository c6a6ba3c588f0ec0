// What all streams of a process share: where their files go and what they say of the process.
#pragma once

#include "tracer/format/variables.hpp"
#include "tracer/record/thread_stream.hpp"

namespace weft::record {

class ProcessSetup {
 public:
  // Reads the settings and joins the run. Throws std::system_error.
  explicit ProcessSetup(bool is_rank);

  ThreadStream::Setup for_thread(int ordinal, std::optional<uint64_t> first_clock) const;

  const std::string& stem() const { return shared_.stem; }

 private:
  ThreadStream::Setup shared_{};
};

}  // namespace weft::record
