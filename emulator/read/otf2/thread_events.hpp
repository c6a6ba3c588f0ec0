// Turns one location's records into weft's events.
#pragma once

#include <absl/container/flat_hash_set.h>

#include "emulator/read/otf2/call_facts.hpp"
#include "emulator/read/otf2/site_names.hpp"

namespace weft::otf2 {

// What all locations add to.
struct Import {
  const Definitions& definitions;
  Trace& trace;
  SiteNames names{definitions};
  Definitions::ById<size_t> counters;  // A metric's index in Trace::counters.
  LeftOut left_out;
  int64_t samples = 0, sampled_time = 0;
};

class ThreadEvents {
 public:
  ThreadEvents(Import& import, CallFacts& facts, ImportedThread& thread)
      : import_(import),
        facts_(facts),
        thread_(thread),
        totals_(import.counters.size()),
        counts_(import.counters.size()) {}

  void take(const Record& record);
  void finish();

 private:
  struct Frame {
    uint32_t id;
    Region::Role role;
    int64_t entry;
    std::optional<uint64_t> site;  // Of the calls from it.
    const char* ending = nullptr;  // The code of the event that ends it, for a construct.
  };

  void enter(const Record& record);
  void enter_construct(const Record& record, Frame& frame);
  void leave(const Record& record);
  void leave_innermost(int64_t time);
  uint64_t site_of(const Record& record);
  void add_fact(const Record& record);
  void take_metric(const Record& record);
  void take_sample(const Record& record);
  void take_lock(const Record& record);
  void catch_up(const Record& record);
  void add_site(int64_t time, uint64_t site, uint64_t object = 0);
  void leave_out(std::string_view what);

  Import& import_;
  CallFacts& facts_;
  ImportedThread& thread_;
  std::vector<Frame> frames_;
  std::vector<ImportedCall> calls_;  // The open ones, the outermost first.
  std::vector<int64_t> totals_, counts_;
  std::optional<int64_t> counted_at_, forked_at_, sampled_at_;
  std::optional<std::pair<int64_t, int64_t>> flush_;
  absl::flat_hash_set<uint32_t> sections_;  // The locks that it holds for a critical section.
};

}  // namespace weft::otf2
