// Gives a process's MPI calls what the records inside them say.
//
// OTF2 says what a request was for only where it ends. So a first reading keeps those records.
#pragma once

#include "emulator/read/otf2/communicators.hpp"

namespace weft::otf2 {

class CallFacts {
 public:
  CallFacts(const Definitions& definitions, const RankCommunicators& communicators)
      : definitions_(definitions), communicators_(communicators) {}

  // For each record of each thread, and then once.
  void foresee(const Record& record);
  void sort_outcomes();

  void add(const Record& record, ImportedCall& call);
  // Before a call is used.
  static void complete(ImportedCall& call);

 private:
  // The records that end a request; or, before those, name a neighbour that it needs.
  std::span<const Record> outcome_of(uint64_t request, int64_t begun) const;
  ImportedMessage message_of(const Record& record) const;
  void add_collective(const Record& record, ImportedCall& call) const;
  void begin_collective(const Record& record, ImportedCall& call) const;
  void add_access(const Record& record, ImportedCall& call) const;
  void add_parameter(const Record& record, ImportedCall& call);

  const Definitions& definitions_;
  const RankCommunicators& communicators_;
  std::vector<Record> outcomes_;  // By request and time.
  std::vector<Record> needed_;    // In the call that the first reading is in.
  absl::flat_hash_map<uint64_t, uint32_t> comms_of_windows_;  // Those of parameters, by handle.
  uint32_t last_comm_ = undefined;                            // Likewise.
};

}  // namespace weft::otf2
