#include "emulator/order/window.hpp"

#include "emulator/order/merge.hpp"
#include "emulator/trace/share.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {
namespace {

// The function that the event enters or leaves, if it says so.
std::optional<mpi::Function> function_of(const EventSpec& spec, const Event& event) {
  if (spec.model == ModelId::mpi) return static_cast<mpi::Function>(spec.value);
  const uint32_t hidden = load<event::HiddenEntry>(event.payload()).function;
  if (spec.rule != Rule::HiddenEntry) return std::nullopt;
  return static_cast<mpi::Function>(hidden < mpi::function_limit ? hidden : 0);
}

// Leaves out the calls of traffic that begin before a time.
class WithoutTraffic : public StreamReader {
 public:
  WithoutTraffic(std::unique_ptr<StreamReader> stream, int64_t until)
      : stream_(std::move(stream)), until_(until) {}

  std::span<Event> read() override {
    kept_.clear();
    origins_.clear();
    while (kept_.empty()) {
      const std::span<Event> events = stream_->read();
      if (events.empty() || (events[0].time >= until_ && left_out_.empty())) return events;
      for (const Event& event : events) {
        if (is_left_out(event)) continue;
        kept_.push_back(event);
        origins_.push_back(&event);
      }
    }
    return kept_;
  }

  std::string locate(const Event& event) const override {
    return stream_->locate(kept_.empty() ? event : *origins_[&event - kept_.data()]);
  }
  uint64_t bytes_read() const override { return stream_->bytes_read(); }
  uint64_t events_left_out() const override { return stream_->events_left_out(); }

 private:
  bool is_left_out(const Event& event) {
    const EventSpec& spec = catalog_.find(event.code);
    const bool is_inside = !left_out_.empty() && left_out_.back();
    if (spec.model == ModelId::facts) return is_inside;
    if (spec.rule == Rule::HiddenExit || (spec.model == ModelId::mpi && spec.rule == Rule::end)) {
      if (!left_out_.empty()) left_out_.pop_back();
      return is_inside;
    }
    const auto function = function_of(spec, event);
    if (!function || (event.time >= until_ && left_out_.empty())) return false;
    left_out_.push_back(event.time < until_ && mpi::is_traffic(*function));
    return left_out_.back();
  }

  const Catalog& catalog_ = Catalog::get();
  std::unique_ptr<StreamReader> stream_;
  int64_t until_;
  std::vector<bool> left_out_;  // For each open call.
  std::vector<Event> kept_;
  std::vector<const Event*> origins_;
};

// When the thread begins its first call of traffic, if that is before a time of its loom.
int64_t first_traffic(const Thread& thread, int64_t until) {
  Anomalies reported_by_the_main_pass;
  const auto reader = thread.open({.without_facts = true}, reported_by_the_main_pass);
  for (auto events = reader->read(); !events.empty() && events[0].time < until;
       events = reader->read()) {
    for (const Event& event : events) {
      const auto function = function_of(Catalog::get().find(event.code), event);
      if (function && mpi::is_traffic(*function)) return event.time;
    }
  }
  return never;
}

// A thread counts its own traffic, so its landmarks hold only until another thread has some.
std::pair<ThreadId, std::vector<Landmark>> landmarks_of(const Trace& trace, ProcessId process,
                                                        int64_t until) {
  const Range<ThreadId> threads = trace.threads_of(process);
  for (const ThreadId thread : threads) {
    std::vector<Landmark> landmarks = trace.threads[thread].landmarks();
    if (landmarks.empty()) continue;
    for (const ThreadId other : threads) {
      if (other != thread) until = std::min(until, first_traffic(trace.threads[other], until));
    }
    std::erase_if(landmarks, [&](const Landmark& landmark) { return landmark.exit >= until; });
    return {thread, landmarks};
  }
  return {};
}

// The entry of each thread into the last landmark with nothing under way.
std::map<ThreadId, int64_t> find_quiet_landmark(const Trace& trace, const Share& share,
                                                auto start_on_loom, Workers& workers) {
  const auto is_of_the_job = [&](const Process& process) {
    return process.job == 0 && process.rank >= 0 && process.ranks == trace.rank_count;
  };
  if (std::ranges::count_if(trace.processes, is_of_the_job) != trace.rank_count) return {};
  struct Sum {
    uint64_t number, balance;
    int32_t ranks;
  };
  std::map<uint64_t, Sum> sums;
  const auto add = [&](const Sum& more) {
    Sum& sum = sums[more.number];
    sum = {more.number, sum.balance + more.balance, sum.ranks + more.ranks};
  };
  std::vector<ThreadId> counting_threads;
  for (const ProcessId process : share.processes) {
    const auto [thread, landmarks] =
        landmarks_of(trace, process, start_on_loom(trace.processes[process].loom));
    for (const Landmark& landmark : landmarks)
      add({landmark.number, static_cast<uint64_t>(landmark.balance), 1});
    if (!landmarks.empty()) counting_threads.push_back(thread);
  }
  std::vector<Sum> own;
  for (const auto& [number, sum] : std::exchange(sums, {})) own.push_back(sum);
  std::ranges::for_each(workers.join<Sum>(own), add);
  std::erase_if(sums, [&](const auto& entry) {
    return entry.second.ranks != trace.rank_count || entry.second.balance != 0;
  });
  std::map<ThreadId, int64_t> entries;
  for (const ThreadId thread : counting_threads) {
    for (const Landmark& landmark : trace.threads[thread].landmarks()) {
      if (!sums.empty() && landmark.number == sums.rbegin()->first)
        entries[thread] = landmark.entry;
    }
  }
  return entries;
}

}  // namespace

Window find_window(const Trace& trace, const Selection& selection, Workers& workers) {
  Window window{selection};
  if (window.from <= 0 || trace.format != Format::weft || !trace.importer.empty()) return window;
  const Share share(trace, workers);
  Anomalies reported_by_the_main_pass;
  int64_t origin = never;
  for (const ThreadId thread : share.threads) {
    const Merge merge(trace, reported_by_the_main_pass, {}, {thread, ThreadId{thread + 1}});
    origin = std::min(origin, merge.starts().first);
  }
  origin = workers.least(origin);
  if (origin == never || window.from > never / 2) return window;
  constexpr int64_t rounding = 1000;
  const auto start_on_loom = [&](uint32_t loom) {
    return trace.looms[loom].clock.undo(origin + window.from) - rounding;
  };
  for (const ThreadId thread : trace.threads.ids())
    window.shortcuts.push_back({start_on_loom(trace.process_of(thread).loom)});
  for (const auto& [thread, entry] : find_quiet_landmark(trace, share, start_on_loom, workers))
    window.shortcuts[thread].landmark = entry;
  return window;
}

std::unique_ptr<StreamReader> open_stream(const Trace& trace, ThreadId thread, ReadOptions options,
                                          Anomalies& anomalies) {
  const Shortcut shortcut = options.shortcuts.empty() ? Shortcut{} : options.shortcuts[thread];
  options.skips_until = options.without_facts ? shortcut.window : shortcut.landmark;
  auto stream = trace.threads[thread].open(options, anomalies);
  if (options.without_facts || shortcut.landmark == INT64_MIN) return stream;
  return std::make_unique<WithoutTraffic>(std::move(stream), shortcut.landmark);
}

}  // namespace weft
