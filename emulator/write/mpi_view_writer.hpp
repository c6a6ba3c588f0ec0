// Writes the mpi view: states, calls and arrows by rank and thread, as Extrae numbers them.
#pragma once

#include <optional>

#include "emulator/write/mpi_cut.hpp"
#include "emulator/write/mpi_labels.hpp"
#include "emulator/write/mpi_layout.hpp"
#include "emulator/write/output_file.hpp"
#include "emulator/write/view_writer.hpp"

namespace weft {

class MpiViewWriter : public ViewWriter {
 public:
  MpiViewWriter(const mpi::Run& run, const fs::path& folder, const Selection& selection,
                Anomalies& anomalies);

  void apply(uint32_t thread, const Event& event) { model_.apply(thread, event); }
  // After the last event.
  void end(int64_t time);
  const mpi::Model& model() const { return model_; }

  std::unique_ptr<Part> make_part() const override;
  bool take(Part& part) override;
  void write(const Part& part) override { prv_.append(part.text.view()); }
  fs::path finish(int64_t duration) override;

 private:
  const mpi::Run& run_;
  fs::path folder_;
  Anomalies& anomalies_;
  std::optional<MpiCut> cut_;
  MpiLayout layout_;
  OutputFile prv_;
  std::optional<OutputFile> unmatched_;
  MpiQueue queue_;
  MpiRecords records_;
  mpi::Model model_;
  FunctionNumbers functions_;
};

}  // namespace weft
