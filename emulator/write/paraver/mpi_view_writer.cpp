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
  void make_text() override {
    std::vector<MpiTextGap> gaps;
    write_mpi_text(records, objects, spellings, order, text, gaps);
    assert(gaps.empty());
  }

  std::span<const PrvText::Word> objects;
  Spellings spellings;  // Its own, since the table grows while parts are being formatted.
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
      poll_gap_(poll_gap),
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

// The members of a gzip file are rounds, and compressing takes all threads as it is.
const WrittenPeriods& MpiViewWriter::write_in_periods(
    const PeriodPlan& plan, const std::function<void(size_t, double)>& announce) {
  if (cut_ || prv.compresses()) return periods_;
  periods_ = write_periods({run_, names_, numbers_, objects_, poll_gap_, rounds().origin()}, plan,
                           {announce, [&](std::string_view text) { prv.append(text); }});
  if (periods_.until != never) return periods_;
  records_->usage = periods_.usage;
  anomalies_.interleave(periods_.anomalies);
  return periods_;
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
  if (const uint64_t count = records_->usage.calls.bent_arrows) {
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
  for_each_name(record, [&](MpiName::Kind kind, int64_t& id) {
    const auto to_common = [&]<class Name, class Id>(const Numbering<Name, Id>& numbering) {
      id = numbering.common(rounds().share().worker, static_cast<Id>(id));
    };
    if (kind == MpiName::call) to_common(model.sites().numbers);
    if (kind == MpiName::sample) to_common(model.sites().stacks);
    if (kind == MpiName::file) to_common(model.files());
    if (kind == MpiName::window) to_common(model.windows());
  });
}

void MpiViewWriter::spell_new_names(const std::vector<MpiRecord>& records, Workers& workers) {
  const mpi::Model& model = records_.furthest().model;
  if (!spellings_.lacks_any(model)) return;
  auto uses = workers.join<Spellings::Use>(spellings_.find_lacking(records));
  std::ranges::stable_sort(uses, {}, &Spellings::Use::time);
  for (const Spellings::Use& use : uses)
    spellings_.set(use.name, *numbers_.spell({model}, use.name, MpiNames::IfNew::add));
}

bool MpiViewWriter::take(Part& part, Workers& workers) {
  auto& own = static_cast<Records&>(part);
  const std::optional<int64_t> frontier = records_.take(own.records, workers);
  if (!frontier) return false;
  taken_until_ = *frontier;
  if (periods_.until > 0)
    std::erase_if(own.records,
                  [&](const MpiRecord& record) { return record.time < periods_.until; });
  if (!workers.is_alone()) {
    for (MpiRecord& record : own.records) renumber(record);
  }
  spell_new_names(own.records, workers);
  if (cut_) cut_->apply(own.records, *frontier);
  if (cut_ || !workers.is_alone())
    std::erase_if(own.records,
                  [](const MpiRecord& record) { return record.kind == Kind::nothing; });
  deal_by_time(own.records, workers);
  if (own.spellings.count() != spellings_.count() || spellings_.count() == 0)
    own.spellings = spellings_;
  return true;
}

fs::path MpiViewWriter::finish(const ViewFolder* folder, Workers& workers) {
  records_->usage.pool(workers);
  warn_of_arrows(workers);
  if (folder != nullptr) {
    const MpiLabels labels{run_,     records_->usage, records_->marks.types,
                           numbers_, names_,          selection_.from == 0};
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
