#include "emulator/write/paraver/mpi_view_writer.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/dump/message_text.hpp"
#include "emulator/write/paraver/mpi_text.hpp"

namespace weft {
namespace {

using Kind = MpiRecord::Kind;

constexpr const char* unmatched_file = "unmatched.txt";

struct Records : ViewWriter::Part {
  explicit Records(std::span<const PrvText::Word> objects) : objects(objects) {}
  void make_text() override { write_mpi_text(records, objects, words, order, text); }

  std::span<const PrvText::Word> objects;
  SiteWords words;  // Its own, since the table grows while parts are being formatted.
  std::vector<MpiRecord> records;
};

}  // namespace

MpiViewWriter::MpiViewWriter(const mpi::Run& run, const MpiLayout& layout,
                             const Destination& destination, const Selection& selection,
                             Anomalies& anomalies)
    : ViewWriter(destination, "mpi", run.trace.start_date, layout.header(), *run.trace.workers),
      run_(run),
      workers_(*run.trace.workers),
      layout_(layout),
      folder_(destination.folder),
      selection_(selection),
      anomalies_(anomalies),
      queue_(run.trace, folder_),
      records_(run.trace, queue_),
      model_(run.trace, run.definitions, records_, anomalies) {
  for (uint32_t thread = 0; thread < run.trace.threads.size(); ++thread)
    objects_.emplace_back(layout.object(thread));
  if (!selection.is_all()) cut_.emplace(run.trace, selection);
  records_.on_unmatched = [this](const MpiRecords::Unmatched& lone) {
    const std::string text =
        describe_unmatched(run_, model_, lone.envelope, lone.half, lone.is_send, lone.why);
    anomalies_.add("unmatched message", text);
    unmatched_lines_ += printable(text) + "\n";
  };
}

void MpiViewWriter::end_round(const Frontier& frontier) {
  model_.settle(frontier.time);
  list_unmatched();
  if (frontier.time == never) {
    model_.finish();
    records_.finish(frontier.latest);
    list_unmatched();
  }
  queue_.seal(frontier);
}

void MpiViewWriter::list_unmatched() {
  if (!workers_.any(!unmatched_lines_.empty())) return;
  if (!unmatched_)
    unmatched_.emplace(folder_ / unmatched_file, OutputFile::Access::sequential, workers_);
  unmatched_->append(std::exchange(unmatched_lines_, {}));
}

void MpiViewWriter::warn_of_arrows() {
  const uint64_t concurrent = model_.count_messages().concurrent;
  if (!workers_.is_first()) return;
  if (const uint64_t count = records_.bent_arrows()) {
    anomalies_.add(mpi::cause_of_early_arrivals(run_.trace),
                   fmt::format("{} would arrive before being sent; such an arrow is drawn upright",
                               counted(count, "message")));
  }
  if (concurrent > 0) {
    anomalies_.remark(
        "concurrent messages",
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
  const auto to_common = [&](const auto& numbering, size_t field) {
    record.values[field] = numbering.common(record.values[field]);
  };
  if (record.kind == Kind::segment) to_common(model_.sites().numbers, segment_field::site);
  for (size_t i = 0; record.kind == Kind::pairs && i < 6 && record.values[i] != 0; i += 2) {
    if (record.names_caller()) to_common(model_.sites().numbers, i + 1);
    if (record.values[i] == extrae::window) to_common(model_.windows(), i + 1);
    if (record.values[i] == extrae::file) to_common(model_.files(), i + 1);
  }
}

bool MpiViewWriter::take(Part& part) {
  auto& own = static_cast<Records&>(part);
  const std::optional<int64_t> frontier = queue_.take(own.records);
  if (!frontier) return false;
  taken_until_ = *frontier;
  if (cut_ || !workers_.is_alone()) {
    for (MpiRecord& record : own.records) {
      renumber(record);
      if (cut_) cut_->apply(record);
    }
    std::erase_if(own.records,
                  [](const MpiRecord& record) { return record.kind == Kind::nothing; });
  }
  deal_by_time(own.records, workers_);
  functions_.update(model_.sites());
  own.words.update(functions_.by_site());
  return true;
}

fs::path MpiViewWriter::finish(int64_t duration) {
  records_.pool();
  warn_of_arrows();
  if (workers_.is_first()) {
    write_file(folder_ / "mpi.pcf", mpi_pcf(model_, run_.definitions.communicators, records_,
                                            functions_, selection_.from == 0));
    write_file(folder_ / "mpi.row", layout_.row_file());
    write_mpi_cfgs(folder_ / "cfg/mpi");
    // A list from an earlier conversion must not pass for this one's.
    if (!unmatched_) remove_stale_output(folder_ / unmatched_file);
  }
  if (unmatched_) unmatched_->commit();
  return prv.commit(duration);
}

}  // namespace weft
