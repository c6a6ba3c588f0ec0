// Writes the mpi view: states, calls and arrows by rank and thread, as Extrae numbers them.
#pragma once

#include <optional>

#include "emulator/files/output_file.hpp"
#include "emulator/write/paraver/mpi_cut.hpp"
#include "emulator/write/paraver/mpi_labels.hpp"
#include "emulator/write/paraver/mpi_layout.hpp"
#include "emulator/write/paraver/view_writer.hpp"

namespace weft {

class MpiViewWriter : public ViewWriter {
 public:
  MpiViewWriter(const mpi::Run& run, const MpiLayout& layout, const Destination& destination,
                const Selection& selection, Anomalies& anomalies);

  void apply(uint32_t thread, const Event& event) { model_.apply(thread, event); }
  void end_round(const Frontier& frontier);  // An exchange.
  // Whether all records of the selection have been taken.
  bool has_passed_selection() const { return taken_until_ > selection_.to; }
  const mpi::Model& model() const { return model_; }

  std::unique_ptr<Part> make_part() const override;
  bool take(Part& part) override;
  fs::path finish(int64_t duration) override;

 private:
  void renumber(MpiRecord& record) const;
  void list_unmatched();
  void warn_of_arrows();

  const mpi::Run& run_;
  Workers& workers_;
  const MpiLayout& layout_;
  fs::path folder_;
  const Selection& selection_;
  Anomalies& anomalies_;
  std::optional<MpiCut> cut_;
  std::vector<PrvText::Word> objects_;  // By thread.
  std::string unmatched_lines_;
  std::optional<OutputFile> unmatched_;
  MpiQueue queue_;
  MpiRecords records_;
  mpi::Model model_;
  FunctionNumbers functions_;
  int64_t taken_until_ = 0;
};

}  // namespace weft
