// Writes the mpi view: states, calls, arrows and marks by rank and thread, as Extrae numbers them.
#pragma once

#include <optional>

#include "emulator/files/output_file.hpp"
#include "emulator/trace/selection.hpp"
#include "emulator/write/paraver/mpi_cut.hpp"
#include "emulator/write/paraver/mpi_labels.hpp"
#include "emulator/write/paraver/mpi_layout.hpp"
#include "emulator/write/paraver/mpi_periods.hpp"
#include "emulator/write/paraver/view_writer.hpp"

namespace weft {

class MpiViewWriter : public ViewWriter {
 public:
  MpiViewWriter(const mpi::Run& run, const MarkNames& names, const Destination& destination,
                const Selection& window, int64_t poll_gap, Anomalies& anomalies, Workers& workers);

  // Before all else, for a worker that is alone. The rounds are needed for what this leaves.
  const WrittenPeriods& write_in_periods(const PeriodPlan& plan,
                                         const std::function<void(size_t, double)>& announce);
  void advance(Workers& workers);  // By a round.
  // Whether all records of the selection have been taken.
  bool has_passed_selection() const { return taken_until_ > selection_.to; }
  const mpi::Model& model() const { return records_->model; }
  const Rounds& rounds() const { return records_->rounds; }
  // Whether the events call for the checks of the emulator.
  bool has_seen_faults() const { return model().has_seen_faults() || !of_reading_.kinds().empty(); }

  std::unique_ptr<Part> make_part() const override;
  bool take(Part& part, Workers& workers) override;
  fs::path finish(const ViewFolder* folder, Workers& workers) override;

 private:
  void renumber(MpiRecord& record) const;
  void spell_new_names(const std::vector<MpiRecord>& records, Workers& workers);
  void warn_of_arrows(Workers& workers);

  const mpi::Run& run_;
  const MarkNames& names_;
  fs::path folder_;
  const Selection& selection_;
  const int64_t poll_gap_;
  Anomalies& anomalies_;
  std::optional<MpiCut> cut_;
  std::vector<PrvText::Word> objects_;  // By thread.
  std::string unmatched_lines_;
  std::optional<OutputFile> unmatched_;
  Anomalies of_reading_;
  Scouted<MpiRecords> records_;
  MpiNames numbers_{run_.trace};
  Spellings spellings_;
  WrittenPeriods periods_;
  int64_t taken_until_ = 0;
};

}  // namespace weft
