#include "emulator/write/paraver/mpi_view_writer.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/paraver/mpi_cfgs.hpp"
#include "emulator/write/paraver/mpi_text.hpp"
#include "emulator/write/paraver/unmatched_text.hpp"

namespace weft {
namespace {

using Kind = MpiRecord::Kind;

struct Records : ViewWriter::Part {
  explicit Records(std::span<const PrvText::Word> objects) : objects(objects) {}
  void make_text() override { write_mpi_text(records, objects, words, order, text); }

  std::span<const PrvText::Word> objects;
  SiteWords words;  // Its own, since the table grows while parts are being formatted.
  std::vector<MpiRecord> records;
};

}  // namespace

MpiViewWriter::MpiViewWriter(const mpi::Run& run, const MarkNames& names,
                             const Destination& destination, const Selection& window,
                             int64_t poll_gap, Anomalies& anomalies, Workers& workers)
    : ViewWriter(destination, "mpi", run.trace.start_date, MpiLayout(run, window).header(),
                 workers),
      run_(run),
      names_(names),
      folder_(destination.folder),
      selection_(window),
      anomalies_(anomalies),
      records_(
          [this, options = ReadOptions{.poll_gap = poll_gap}](bool is_scout, Anomalies& found,
                                                              Workers& team) {
            return std::make_unique<MpiRecords>(run_, names_, options, is_scout,
                                                is_scout ? found : of_reading_, found, team);
          },
          anomalies, workers) {
  const MpiLayout layout(run, window);
  layout.write_communicators(prv, workers);
  for (const ThreadId thread : run.trace.threads.ids())
    objects_.emplace_back(layout.object(thread));
  if (!window.is_all()) cut_.emplace(run.trace, window, records_->marks.types);
  records_->on_unmatched = [this](const MpiRecords::Unmatched& left) {
    const std::string text =
        describe_unmatched(run_, model(), left.envelope, left.half, left.is_send, left.why);
    anomalies_.add(Anomaly::unmatched_message, text);
    unmatched_lines_ += printable(text) + "\n";
  };
}

void MpiViewWriter::advance(Workers& workers) {
  records_->advance(workers);
  if (!workers.any(!unmatched_lines_.empty())) return;
  if (!unmatched_)
    unmatched_.emplace(folder_ / unmatched_file, OutputFile::Access::sequential, workers);
  unmatched_->append(std::exchange(unmatched_lines_, {}));
}

void MpiViewWriter::warn_of_arrows(Workers& workers) {
  const uint64_t concurrent = model().count_messages(workers).concurrent;
  if (!workers.is_first()) return;
  if (const uint64_t count = records_->bent_arrows()) {
    anomalies_.add(mpi::cause_of_early_arrivals(run_.trace),
                   fmt::format("{} would arrive before being sent; such an arrow is drawn upright",
                               counted(count, "message")));
  }
  if (concurrent > 0) {
    anomalies_.add(
        Anomaly::concurrent_messages,
        fmt::format("{} raced with another thread's of the same envelope. MPI defines no order "
                    "there, so those of equal size may be paired crosswise",
                    counted(concurrent, "message")));
  }
}

std::unique_ptr<ViewWriter::Part> MpiViewWriter::make_part() const {
  return std::make_unique<Records>(objects_);
}

// From this worker's own numbers to the common ones.
void MpiViewWriter::renumber(MpiRecord& record) const {
  const mpi::Model& model = records_.furthest().model;
  const auto to_common = [&]<class Name, class Id>(const Numbering<Name, Id>& numbering,
                                                   size_t field) {
    record.values[field] =
        numbering.common(rounds().share().worker, static_cast<Id>(record.values[field]));
  };
  if (record.kind == Kind::segment) to_common(model.sites().numbers, segment_field::site);
  for (size_t i = 0; record.kind == Kind::pairs && i < 6 && record.values[i] != 0; i += 2) {
    if (record.names_caller()) to_common(model.sites().numbers, i + 1);
    if (record.is_sample()) to_common(model.sites().stacks, i + 1);
    if (record.values[i] == extrae::window) to_common(model.windows(), i + 1);
    if (record.values[i] != extrae::file) continue;
    to_common(model.files(), i + 1);
    record.values[i + 1] = numbers_.file_of[record.values[i + 1]];
  }
}

bool MpiViewWriter::take(Part& part, Workers& workers) {
  auto& own = static_cast<Records&>(part);
  const std::optional<int64_t> frontier = records_.take(own.records, workers);
  if (!frontier) return false;
  taken_until_ = *frontier;
  numbers_.update(records_.furthest().model);
  if (cut_ || !workers.is_alone() || !numbers_.files.empty()) {
    for (MpiRecord& record : own.records) renumber(record);
    if (cut_) cut_->apply(own.records, *frontier);
    std::erase_if(own.records,
                  [](const MpiRecord& record) { return record.kind == Kind::nothing; });
  }
  deal_by_time(own.records, workers);
  own.words.update(numbers_);
  return true;
}

fs::path MpiViewWriter::finish(const ViewFolder* folder, Workers& workers) {
  records_->pool(workers);
  warn_of_arrows(workers);
  const mpi::Model& model = records_.furthest().model;
  numbers_.update(model);
  if (folder != nullptr) {
    const MpiLabels labels{run_, model, *records_, numbers_, names_, selection_.from == 0};
    write_mpi_pcf(*folder, labels);
    write_mpi_cfgs(*folder, labels);
    write_file(folder_ / "mpi.row", MpiLayout(run_, selection_).row_file());
    // A list from an earlier conversion must not pass for this one's.
    if (!unmatched_) remove_stale_output(folder_ / unmatched_file);
  }
  if (unmatched_) unmatched_->commit();
  return prv.publish();
}

}  // namespace weft
