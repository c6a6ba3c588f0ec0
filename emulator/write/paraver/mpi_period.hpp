// The lines of the mpi view for one period of time, made from checkpoints and apart from the rest.
#pragma once

#include <atomic>

#include "emulator/order/poll_folding.hpp"
#include "emulator/write/paraver/mpi_text.hpp"

namespace weft {

// What the periods of one view share.
struct MpiSource {
  const mpi::Run& run;
  const MarkNames& marks;
  MpiNames& names;
  std::span<const PrvText::Word> objects;  // By thread.
  int64_t poll_gap, origin;
};

// The records from one time until another. They are those of a pass over the whole run if the
// period `is_whole`, and starts in the state in which a correct period ended.
class MpiPeriod {
 public:
  struct Times {
    int64_t read_from;  // It starts at the last checkpoints before this.
    int64_t from, to;
  };
  // `text` is its room. It stops early once `is_needed` turns false.
  MpiPeriod(const MpiSource& source, const Times& times, PrvText& text,
            const std::atomic<bool>& is_needed);

  // Once those before it have been written.
  void write(const std::function<void(std::string_view)>& append);
  size_t size() const { return text_.view().size(); }

  bool is_whole = false;
  std::array<size_t, 2> states{};  // Checksums, at its two ends.
  MpiUsage usage;
  Anomalies anomalies;  // If it is whole, only remarks on binaries.
  uint64_t events = 0, messages = 0, collectives = 0;
  uint64_t skipped_events = 0;         // From the checkpoints to its start.
  std::vector<size_t> frames_defined;  // By thread.
  Frontier reached;                    // The ends of its records can lie far beyond it.

 private:
  void identify_communicators();
  std::unique_ptr<MpiRecords> start_records(bool is_scout, Anomalies& found);
  void make_text(const std::atomic<bool>& is_needed);
  void note_end(size_t end);
  void add(std::vector<MpiRecord>& records);
  bool has_met_trouble() const;
  MpiNames::Source names_source() const { return {records_->furthest().model, comms_}; }

  const MpiSource& source_;
  const Times times_;
  PrvText& text_;
  mpi::Run run_;
  std::vector<CommId> comms_;  // The whole run's id of each.
  PeriodEnds ends_;
  std::optional<Scouted<MpiRecords>> records_;
  Spellings spellings_;
  TimeOrder order_;
  std::vector<MpiTextGap> gaps_;
  std::vector<MpiName> new_names_;  // In the order of the file.
};

}  // namespace weft
