// Turns the addresses of calls and samples into places in the source, with their paths, numbered
// across all processes.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/sites/frame_tree.hpp"
#include "emulator/workers/numbering.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/format/layout.hpp"

namespace weft {

// Its numbers are this worker's own.
class Sites {
 public:
  Sites(const Trace& trace, const Modules& modules, Anomalies& anomalies);

  // Follows the trace: the latest module at an address is the one that counts.
  void load(ProcessId process, const Module& module);
  // Takes the events that define frames.
  void define(ThreadId thread, Rule rule, Bytes payload);

  // An address alone, without a path.
  SiteId find(ProcessId process, uint64_t address, bool starts_construct = false) {
    const auto [found, is_new] = ids_[process].try_emplace(address);
    if (is_new) found->second = number_of(frames_.site_at(process, address, starts_construct));
    return found->second;
  }
  // By what the call's entry has recorded.
  SiteId find_call(ThreadId thread, uint64_t site, mpi::Function function) {
    if ((site & format::path_bit) == 0) return find(trace_.owner_of(thread), site);
    std::vector<Numbered>& frames = threads_[thread].frames;
    const uint64_t number = site & ~format::path_bit;
    if (number >= frames.size()) return no_site;
    if (frames[number].function != function) resolve_call(thread, frames[number], function);
    return frames[number].site;
  }
  // The same, from the first frame outside the language's own library.
  SiteId find_file_call(ThreadId thread, uint64_t site);
  StackId find_sample(ThreadId thread, const event::Sample& sample);

  // Recursion can give each call a path of its own. A thread has no more paths than frames.
  static constexpr size_t max_call_paths = 10'000;
  size_t frames_defined(ThreadId thread) const { return threads_[thread].frames_defined; }

  // By the common number.
  const Site& operator[](SiteId id) const { return numbers.all()[id]; }
  const std::vector<Site>& all() const { return numbers.all(); }

  // The copies that a compiler makes of one call are one site.
  Numbering<Site, SiteId> numbers{{"unknown", "unknown"}};
  Numbering<Site, StackId> stacks{{"unknown", "unknown"}};

 private:
  // One of a thread's frames, and its site as the last function that was called from it.
  struct Numbered {
    FrameId frame = no_frame;
    SiteId site = no_site;
    mpi::Function function = mpi::Function::none;
  };
  struct InThread {
    std::vector<Numbered> frames;
    size_t frames_defined = 0;
    absl::flat_hash_set<FrameId> call_paths;
  };

  SiteId number_of(const std::shared_ptr<const Site>& site) {
    return site != nullptr ? numbers.add(*site) : no_site;
  }
  FrameId frame_of(ThreadId thread, uint32_t number) const;
  void resolve_call(ThreadId thread, Numbered& frame, mpi::Function function);
  void remark_on_limit(ThreadId thread);

  const Trace& trace_;
  Anomalies& anomalies_;
  FrameTree frames_;
  std::vector<absl::flat_hash_map<uint64_t, SiteId>> ids_;  // By process.
  std::vector<InThread> threads_;
  absl::flat_hash_map<std::pair<FrameId, mpi::Function>, SiteId> of_calls_;
  absl::flat_hash_map<FrameId, SiteId> of_file_calls_;
  absl::flat_hash_map<FrameId, StackId> of_samples_;
  absl::flat_hash_set<ThreadId> at_limit_;
};

}  // namespace weft
