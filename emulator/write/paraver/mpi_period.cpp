#include "emulator/write/paraver/mpi_period.hpp"

#include "emulator/run/periods.hpp"

namespace weft {
namespace {

// Of its text. Checkpoints bound that only if every busy process makes them.
constexpr size_t max_period_size = 128 << 20;

struct PeriodGivenUp {};

}  // namespace

// A failure is left to the pass over the whole run, which may meet an earlier one, or none.
MpiPeriod::MpiPeriod(const MpiSource& source, const Times& times, PrvText& text,
                     const std::atomic<bool>& is_needed)
    : frames_defined(source.run.trace.threads.size()),
      source_(source),
      times_(times),
      text_(text),
      ends_{{source.origin + times.from, times.to == never ? never : source.origin + times.to}} {
  text.clear();
  try {
    text.make_room(max_period_size / 4);
    // The other members may define a communicator later.
    const int64_t until = times.to == never ? never : 2 * times.to - times.from;
    run_ = part_of_run(source.run, source.origin, times.read_from, until, anomalies);
    identify_communicators();
    make_text(is_needed);
    is_whole = true;
  } catch (const PeriodGivenUp&) {
  } catch (const Refusal&) {
  } catch (const std::bad_alloc&) {
  }
}

void MpiPeriod::identify_communicators() {
  const auto& checksums = run_.definitions.communicators.checksums;
  const auto& of_whole = source_.run.definitions.communicators.checksums;
  absl::flat_hash_map<size_t, CommId> own_ids;
  for (const CommId comm : checksums.ids()) own_ids[checksums[comm]] = comm;
  comms_.assign(checksums.size(), unknown_comm);
  for (const CommId comm : of_whole.ids()) {
    if (const auto own = own_ids.find(of_whole[comm]); own != own_ids.end())
      comms_[own->second] = comm;
  }
  if (std::ranges::count(comms_, unknown_comm) > 0) throw PeriodGivenUp();
}

std::unique_ptr<MpiRecords> MpiPeriod::start_records(bool is_scout, Anomalies& found) {
  const ReadOptions options{.poll_gap = source_.poll_gap,
                            .period_ends = is_scout ? nullptr : &ends_};
  auto records = std::make_unique<MpiRecords>(run_, source_.marks, options, is_scout, found, found,
                                              Workers::alone());
  if (times_.from > 0) records->skip_to(times_.from);
  records->rounds.pause_at(times_.to);
  return records;
}

void MpiPeriod::make_text(const std::atomic<bool>& is_needed) {
  Workers& alone = Workers::alone();
  Scouted<MpiRecords>& records =
      records_.emplace([this](bool is_scout, Anomalies& found,
                              Workers& /*workers*/) { return start_records(is_scout, found); },
                       anomalies, alone);
  const Frontier& frontier = records->rounds.frontier();
  skipped_events = frontier.events;
  note_end(0);
  if (frontier.time >= times_.to) note_end(1);
  const std::function<void()> check = [&] {
    if (!is_needed || has_met_trouble() || size() > max_period_size) throw PeriodGivenUp();
  };
  std::vector<MpiRecord> batch;
  for (int64_t taken_until = frontier.time; taken_until < times_.to;) {
    check();
    if (const std::optional<int64_t> until = records.take(batch, alone, check)) {
      add(batch);
      taken_until = *until;
      continue;
    }
    const bool was_inside = frontier.time < times_.to;
    records->advance(alone);
    if (was_inside && frontier.time >= times_.to) note_end(1);
  }
  check();
  events = ends_.events;
  usage = records->usage;
  reached = records.furthest().rounds.frontier();
}

// The counts are differences between the two ends.
void MpiPeriod::note_end(size_t end) {
  const MpiRecords& records = **records_;
  states[end] = absl::HashOf(records.checksum(), ends_.polls[end]);
  collectives = records.model.count_operations(Workers::alone()) - collectives;
  for (const ThreadId thread : run_.trace.threads.ids())
    frames_defined[thread] = records.model.sites().frames_defined(thread) - frames_defined[thread];
}

bool MpiPeriod::has_met_trouble() const {
  const MpiRecords& records = records_->furthest();
  const mpi::Model& model = records.model;
  const auto needs_order = [](const Anomalies::Kind& kind) { return kind.distinct.empty(); };
  return records.needs_all_past || records.usage.calls.bent_arrows > 0 || model.has_seen_faults() ||
         model.has_met_unknown_comm() || std::ranges::any_of(anomalies.kinds(), needs_order) ||
         !run_.definitions.communicators.dropped.uncounted.empty() ||
         model.count_messages(Workers::alone()).left_in_counts > 0;
}

void MpiPeriod::add(std::vector<MpiRecord>& records) {
  for (MpiRecord& record : records) {
    messages += record.kind == MpiRecord::Kind::arrow ? 1 : 0;
    if (record.kind != MpiRecord::Kind::pairs) continue;
    for (size_t i = 0; i < 6; i += 2) {
      int64_t& value = record.values[i + 1];
      if (record.values[i] == extrae::communicator) value = comms_[value - 1] + int64_t{1};
    }
  }
  if (spellings_.lacks_any(names_source().model)) {
    // Only the first period knows all names that come before its own.
    const auto if_new = times_.from == 0 ? MpiNames::IfNew::add : MpiNames::IfNew::leave;
    for (const Spellings::Use& use : spellings_.find_lacking(records)) {
      if (const Spelling* spelling = source_.names.spell(names_source(), use.name, if_new)) {
        spellings_.set(use.name, *spelling);
      } else {
        new_names_.push_back(use.name);
      }
    }
  }
  write_mpi_text(records, source_.objects, spellings_, order_, text_, gaps_);
}

void MpiPeriod::write(const std::function<void(std::string_view)>& append) {
  for (const MpiName name : new_names_)
    spellings_.set(name, *source_.names.spell(names_source(), name, MpiNames::IfNew::add));
  size_t written = 0;
  for (const auto& [offset, name] : gaps_) {
    append(text_.view().substr(written, offset - written));
    append(spellings_[name]->text);
    written = offset;
  }
  append(text_.view().substr(written));
}

}  // namespace weft
