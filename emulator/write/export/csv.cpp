// Tables of calls and of messages, as RFC 4180 has them.
#include <absl/strings/str_replace.h>

#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/export/formats.hpp"
#include "emulator/write/export/group_ranks.hpp"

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

class CsvTables {
 public:
  CsvTables(const mpi::Run& run, const Steps& steps, const fs::path& folder)
      : run_(run),
        steps_(steps),
        calls_(folder / "calls.csv"),
        messages_(folder / "messages.csv"),
        threads_(run.trace.threads.size()) {
    calls_.append(
        "rank,thread,function,family,site,region,begin_ns,end_ns,bytes_sent,bytes_received\n");
    messages_.append("from,to,tag,bytes,communicator,sent_ns,received_ns,send_site,receive_site\n");
  }

  void apply(const Step& step) {
    using enum Step::Kind;
    OpenCalls& thread = threads_[step.thread];
    if (step.kind == region_begins) thread.regions.push_back(csv_text(steps_.regions()[step.id]));
    if (step.kind == region_ends && !thread.regions.empty()) thread.regions.pop_back();
    if (step.kind == enter) thread.calls.push_back({step.time});
    if (step.kind == send || step.kind == join) thread.calls.back()[1] += step.bytes;
    if (step.kind == post || step.kind == join)
      thread.calls.back()[2] += step.kind == post ? step.bytes : step.bytes_in;
    if (step.kind == leave) end_call(step, thread);
    if (step.kind == send || step.kind == received || (step.kind == post && step.id == 0))
      add_end(step);
  }

  void commit() {
    calls_.commit();
    messages_.commit();
  }

 private:
  struct OpenCalls {
    std::vector<std::array<int64_t, 3>> calls;  // Entry, and bytes out and in.
    std::vector<std::string> regions;
  };

  std::string site_of(const Step& step) const {
    return step.site == 0 ? "" : csv_text(steps_.model().sites()[step.site].place);
  }
  std::string rank_of(uint32_t thread) const {
    return thread == Step::no_thread ? "" : std::to_string(run_.trace.rank_of(thread));
  }

  void end_call(const Step& step, OpenCalls& thread) {
    const auto [entry, sent, received] = thread.calls.back();
    thread.calls.pop_back();
    if (step.visibility != mpi::Visibility::shown) {
      if (!thread.calls.empty())
        thread.calls.back() = {thread.calls.back()[0], thread.calls.back()[1] + sent,
                               thread.calls.back()[2] + received};
      return;
    }
    const mpi::FunctionSpec& spec = mpi::spec_of(step.function);
    const bool is_counted = step.comm != mpi::unknown_comm;
    calls_.append(fmt::format(
        "{},{},{},{},{},{},{},{},{},{}\n", rank_of(step.thread),
        run_.trace.threads[step.thread].tid, spec.name(), mpi::spec_of(spec.family).name,
        site_of(step), thread.regions.empty() ? "" : thread.regions.back(), entry,
        step.is_unfinished ? "" : std::to_string(step.time), sent + (is_counted ? 0 : step.bytes),
        received + (is_counted ? 0 : step.bytes_in)));
  }

  void add_end(const Step& step) {
    if (step.id == 0)
      return step.kind == Step::Kind::received
                 ? void()
                 : add_message(step.kind == Step::Kind::send ? &step : nullptr,
                               step.kind == Step::Kind::send ? nullptr : &step);
    const auto [first, is_first] = ends_.try_emplace(step.id, step);
    if (is_first) return;
    step.kind == Step::Kind::send ? add_message(&step, &first->second)
                                  : add_message(&first->second, &step);
    ends_.erase(first);
  }

  void add_message(const Step* send, const Step* receive) {
    const Step& known = send != nullptr ? *send : *receive;
    if (known.is_paused) return;
    messages_.append(fmt::format(
        "{},{},{},{},{},{},{},{},{}\n", rank_of(send != nullptr ? send->thread : known.peer),
        rank_of(receive != nullptr ? receive->thread : known.peer),
        known.tag < 0 ? "" : std::to_string(known.tag), known.bytes,
        csv_text(run_.definitions.communicators.label(known.comm)),
        send != nullptr ? std::to_string(send->time) : "",
        known.id != 0 ? std::to_string(receive->time) : "", send != nullptr ? site_of(*send) : "",
        receive != nullptr ? site_of(*receive) : ""));
  }

  const mpi::Run& run_;
  const Steps& steps_;
  OutputFile calls_, messages_;
  std::vector<OpenCalls> threads_;
  absl::flat_hash_map<uint64_t, Step> ends_;
};

}  // namespace

void export_csv(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Steps steps(run, anomalies, 0);
  CsvTables tables(run, steps, path);
  steps.for_each([&](const Step& step) { tables.apply(step); });
  tables.commit();
}

}  // namespace weft
