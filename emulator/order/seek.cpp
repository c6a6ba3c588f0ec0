#include "emulator/order/seek.hpp"

#include "emulator/order/merge.hpp"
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
std::pair<uint32_t, std::vector<Landmark>> landmarks_of(const Trace& trace, uint32_t process,
                                                        int64_t until) {
  const std::vector<uint32_t> threads = trace.threads_of(process);
  for (const uint32_t thread : threads) {
    std::vector<Landmark> landmarks = trace.threads[thread].landmarks();
    if (landmarks.empty()) continue;
    for (const uint32_t other : threads) {
      if (other != thread) until = std::min(until, first_traffic(trace.threads[other], until));
    }
    std::erase_if(landmarks, [&](const Landmark& landmark) { return landmark.exit >= until; });
    return {thread, landmarks};
  }
  return {};
}

// The entry of each thread into the last landmark with nothing under way. An exchange.
std::map<uint32_t, int64_t> find_quiet_landmark(const Trace& trace, auto start_on_loom) {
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
  std::vector<uint32_t> counting_threads;
  for (const uint32_t process : trace.own_processes) {
    const auto [thread, landmarks] =
        landmarks_of(trace, process, start_on_loom(trace.processes[process].loom));
    for (const Landmark& landmark : landmarks)
      add({landmark.number, static_cast<uint64_t>(landmark.balance), 1});
    if (!landmarks.empty()) counting_threads.push_back(thread);
  }
  std::vector<Sum> own;
  for (const auto& [number, sum] : std::exchange(sums, {})) own.push_back(sum);
  std::ranges::for_each(trace.workers->join<Sum>(own), add);
  std::erase_if(sums, [&](const auto& entry) {
    return entry.second.ranks != trace.rank_count || entry.second.balance != 0;
  });
  std::map<uint32_t, int64_t> entries;
  for (const uint32_t thread : counting_threads) {
    for (const Landmark& landmark : trace.threads[thread].landmarks()) {
      if (!sums.empty() && landmark.number == sums.rbegin()->first)
        entries[thread] = landmark.entry;
    }
  }
  return entries;
}

}  // namespace

void seek(Trace& trace, int64_t time) {
  if (time <= 0 || trace.format != Format::weft || !trace.importer.empty()) return;
  Anomalies reported_by_the_main_pass;
  int64_t origin = never;
  for (const uint32_t thread : trace.own_threads)
    origin = std::min(
        origin, Merge(trace, reported_by_the_main_pass, {}, {thread, thread + 1}).starts().first);
  origin = trace.workers->least(origin);
  if (origin == never || time > never / 2) return;
  constexpr int64_t rounding = 1000;
  const auto start_on_loom = [&](uint32_t loom) {
    return trace.looms[loom].clock.undo(origin + time) - rounding;
  };

  const std::map<uint32_t, int64_t> entries = find_quiet_landmark(trace, start_on_loom);
  for (const uint32_t thread : trace.own_threads) {
    auto& open = trace.threads[thread].open;
    open = [open, start = start_on_loom(trace.process_of(thread).loom),
            landmark = entries.contains(thread) ? entries.at(thread) : INT64_MIN](
               ReadOptions options, Anomalies& anomalies) -> std::unique_ptr<StreamReader> {
      // Without facts, nothing is paired.
      options.skips_until = options.without_facts ? start : landmark;
      if (options.without_facts || landmark == INT64_MIN) return open(options, anomalies);
      return std::make_unique<WithoutTraffic>(open(options, anomalies), landmark);
    };
  }
}

}  // namespace weft
