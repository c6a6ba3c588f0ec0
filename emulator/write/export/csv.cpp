// Tables of calls and of messages, as RFC 4180 has them.
#include <absl/strings/str_replace.h>

#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft {
namespace {

// A spreadsheet takes a cell that starts with one of these for a formula, and an apostrophe stops
// it.
std::string csv_text(std::string_view name) {
  std::string text = printable(name);
  if (const size_t first = text.find_first_not_of(' ');
      first != std::string::npos &&
      std::string_view("=+-@").find(text[first]) != std::string_view::npos)
    text.insert(0, "'");
  return text.find_first_of(",\";") == std::string::npos
             ? text
             : '"' + absl::StrReplaceAll(text, {{"\"", "\"\""}}) + '"';
}

class CsvTables : public Listener {
 public:
  CsvTables(const mpi::Run& run, const Outline& outline, const fs::path& folder)
      : run_(run),
        outline_(outline),
        calls_(folder / "calls.csv"),
        messages_(folder / "messages.csv") {
    calls_.append(
        "rank,thread,function,family,site,region,begin_ns,end_ns,bytes_sent,bytes_received\n");
    messages_.append("from,to,tag,bytes,communicator,sent_ns,received_ns,send_site,receive_site\n");
  }

  void call_ends(At at, const Call& call) override {
    if (!call.is_shown()) return;
    const mpi::FunctionSpec& spec = mpi::spec_of(call.point.function);
    calls_.append(
        fmt::format("{},{},{},{},{},{},{},{},{},{}\n", rank_of(at.thread),
                    run_.trace.threads[at.thread].tid, spec.name(), mpi::spec_of(spec.family).name,
                    site_of(call.point.site), csv_text(outline_.labels[at.region()]), call.entry,
                    call.is_unfinished ? "" : std::to_string(call.exit), call.sent, call.received));
  }

  // A row comes at the later of its times.
  void transfer_starts(At /*at*/, int64_t /*time*/, const Transfer& transfer) override {
    const Message& message = transfer.message;
    if (message.id == 0 || (transfer.sends() && message.send.time > message.receive.time))
      add_message(transfer);
  }
  void transfer_ends(At /*at*/, int64_t /*time*/, const Transfer& transfer) override {
    const Message& message = transfer.message;
    if (message.id != 0 && transfer.side == Transfer::Side::receive &&
        message.send.time <= message.receive.time)
      add_message(transfer);
  }

  void finish(Workers& /*workers*/) override {
    calls_.commit();
    messages_.commit();
  }

 private:
  std::string site_of(SiteId site) const {
    return site == no_site ? "" : csv_text(outline_.sites[site].place);
  }
  std::string rank_of(ThreadId thread) const {
    return thread == no_thread ? "" : std::to_string(run_.trace.rank_of(thread));
  }

  void add_message(const Transfer& transfer) {
    const Message& message = transfer.message;
    if (message.is_paused) return;
    const bool is_matched = message.id != 0;
    messages_.append(fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", rank_of(message.send.thread),
        rank_of(message.receive.thread), message.tag < 0 ? "" : std::to_string(message.tag),
        message.bytes, csv_text(run_.definitions.communicators.label(message.comm)),
        is_matched || transfer.sends() ? std::to_string(message.send.time) : "",
        is_matched && message.receive.time != never ? std::to_string(message.receive.time) : "",
        site_of(message.send.site), site_of(message.receive.site)));
  }

  const mpi::Run& run_;
  const Outline& outline_;
  OutputFile calls_, messages_;
};

}  // namespace

void export_csv(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  CsvTables tables(run, outline, path);
  Pass{.poll_gap = 0}.run(run, outline, {&tables}, anomalies);
}

}  // namespace weft
