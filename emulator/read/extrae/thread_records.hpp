// One thread's part of a .prv, and the events that it becomes.
#pragma once

#include "emulator/read/extrae/pairs.hpp"
#include "emulator/read/imported_thread.hpp"

namespace weft::extrae {

// They are kept until the whole file has been read.
struct ThreadRecords {
  SpilledBytes pairs, messages;  // Of Pairs and of MessageEnds.
  int64_t first = INT64_MAX, last = 0;
  CallNesting nesting;
  int64_t counter_set = 0;
};

// What is known of the file once it has been read.
struct FileFacts {
  bool is_piece = false;  // Of a run. The calls that its edges cut begin or end there.
  bool has_openmp = false;
  std::vector<int64_t> counters;  // The types of Trace::counters.
};

// A task's rank in each communicator, and its size, by the file's id.
using TaskCommunicators = std::map<int64_t, std::pair<int32_t, int32_t>>;

// Whether calls are made from it.
bool is_needed(const Pair& pair);

void define_communicators(const TaskCommunicators& communicators, ImportedThread& thread);
void add_calls(const ThreadRecords& records, const TaskCommunicators& communicators,
               const FileFacts& file, PairNames& names, ImportedThread& thread);

}  // namespace weft::extrae
