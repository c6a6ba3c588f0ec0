#include "emulator/write/mpi_view_writer.hpp"

#include "emulator/read/text.hpp"
#include "emulator/write/message_text.hpp"

namespace weft {
namespace {

using Kind = MpiRecord::Kind;

constexpr const char* unmatched_file = "unmatched.txt";
constexpr size_t function_field = segment_field::site + 1;

struct Records : ViewWriter::Part {
  explicit Records(const MpiLayout& layout) : layout(layout) {}

  void format() override {
    text.reset(records.size() * 24 * PrvText::longest_number);
    line_of = nullptr;
    for (const MpiRecord& record : records) {
      if (record.kind == Kind::nothing || layout.object(record.thread).empty()) continue;
      if (record.kind == Kind::segment) {
        format_segment(record);
      } else if (record.kind == Kind::arrow) {
        format_arrow(record);
      } else {
        for (size_t i = 0; i < 6 && record.values[i] != 0; i += 2)
          pair(record, record.values[i], record.values[i + 1]);
      }
    }
    end_events();
  }

  void begin_line(char kind, const MpiRecord& record) {
    end_events();
    text.text({&kind, 1});
    text.text(layout.object(record.thread));
  }

  void end_events() {
    if (std::exchange(line_of, nullptr) != nullptr) text.end_line();
  }

  // A thread's events of one instant share a line.
  void pair(const MpiRecord& record, int64_t type, int64_t value) {
    if (line_of == nullptr || line_of->thread != record.thread || line_of->time != record.time) {
      begin_line('2', record);
      text.time(record.time);
      line_of = &record;
    }
    text.number(type);
    text.number(value);
  }

  void format_segment(const MpiRecord& record) {
    using namespace segment_field;
    if (record.values[end] > record.time) {
      begin_line('1', record);
      text.time(record.time);
      text.time(record.values[end]);
      text.number(record.values[state]);
      text.end_line();
    }
    const auto type_at = [&](size_t field) {
      return record.values[field] == 0 ? 0
                                       : extrae::type_of(mpi::function_specs[record.values[field]]);
    };
    if (type_at(left) != 0 && type_at(left) != type_at(entered)) pair(record, type_at(left), 0);
    if (type_at(entered) == 0) return;
    pair(record, type_at(entered),
         extrae::value_of(static_cast<mpi::Function>(record.values[entered])));
    if (record.values[site] == 0) return;
    pair(record, extrae::caller_function + 1, record.values[function_field]);
    pair(record, extrae::caller_line + 1, record.values[site]);
  }

  void format_arrow(const MpiRecord& record) {
    using namespace arrow_field;
    begin_line('3', record);
    text.time(record.values[logical_send]);
    text.time(record.time);
    text.text(layout.object(record.values[receiver]));
    text.time(record.values[logical_receive]);
    text.time(record.values[physical_receive]);
    text.number(record.values[bytes]);
    text.number(record.values[tag]);
    text.end_line();
  }

  const MpiLayout& layout;
  std::vector<MpiRecord> records;
  const MpiRecord* line_of = nullptr;  // The record that began the open line of events.
};

}  // namespace

MpiViewWriter::MpiViewWriter(const mpi::Run& run, const fs::path& folder,
                             const Selection& selection, Anomalies& anomalies)
    : run_(run),
      folder_(folder),
      anomalies_(anomalies),
      layout_(run),
      prv_(folder / "mpi.prv"),
      queue_(folder),
      records_(run.trace, queue_),
      model_(run.trace, run.definitions, records_, anomalies) {
  prv_.append(prv_header(run.trace.start_date, 0) + layout_.header());
  if (!selection.is_all()) cut_.emplace(run.trace, selection);
  records_.on_unmatched = [this](const MpiRecords::Unmatched& lone) {
    const std::string text =
        describe_unmatched(run_, model_, lone.envelope, lone.half, lone.is_send, lone.why);
    anomalies_.add("unmatched message", text);
    if (!unmatched_) unmatched_.emplace(folder_ / unmatched_file);
    unmatched_->append(printable(text) + "\n");
  };
}

void MpiViewWriter::end(int64_t time) {
  model_.finish();
  records_.finish(time);
  if (const uint64_t count = records_.bent_arrows()) {
    anomalies_.add("clocks",
                   fmt::format("{} would arrive before being sent; such an arrow is drawn upright",
                               counted(count, "message")));
  }
  if (const uint64_t count = model_.messages().concurrent) {
    anomalies_.remark(
        "concurrent messages",
        fmt::format("{} raced with another thread's of the same envelope. MPI defines no order "
                    "there, so those of equal size may be paired crosswise",
                    counted(count, "message")));
  }
}

std::unique_ptr<ViewWriter::Part> MpiViewWriter::make_part() const {
  return std::make_unique<Records>(layout_);
}

bool MpiViewWriter::take(Part& part) {
  std::vector<MpiRecord>& records = static_cast<Records&>(part).records;
  records.clear();
  queue_.take(records);
  // Done here, since the table grows while other parts are being formatted.
  functions_.update(model_.sites());
  for (MpiRecord& record : records) {
    if (cut_) cut_->apply(record);
    if (record.kind == Kind::segment)
      record.values[function_field] = functions_.of(record.values[segment_field::site]);
    const bool is_caller = record.kind == Kind::pairs && record.values[0] > extrae::caller_function;
    if (is_caller) record.values[1] = functions_.of(record.values[1]);
  }
  return !records.empty();
}

fs::path MpiViewWriter::finish(int64_t duration) {
  write_file(folder_ / "mpi.pcf",
             mpi_pcf(model_, run_.definitions.communicators, records_, functions_));
  write_file(folder_ / "mpi.row", layout_.row_file());
  write_mpi_cfgs(folder_ / "cfg/mpi");
  // A list from an earlier conversion must not pass for this one's.
  unmatched_ ? unmatched_->commit() : void(fs::remove(folder_ / unmatched_file));
  prv_.write_at(0, prv_header(run_.trace.start_date, duration));
  prv_.commit();
  return prv_.path();
}

}  // namespace weft
