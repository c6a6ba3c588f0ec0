#include "emulator/analysis/report/whole_run.hpp"

#include "emulator/mpi/model.hpp"
#include "emulator/run/seek.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

// It counts as the tracer's ledger does.
class Totalling : mpi::Listener {
 public:
  Totalling(const mpi::Run& run, const Selection& ranks, Workers& workers)
      : rounds_(run.trace, Rounds::Unit::process, {}, reported_by_the_main_pass_, workers, 400),
        model_(run, rounds_.share(), *this, reported_by_the_main_pass_),
        rows_(rounds_.share().threads) {
    const std::vector<bool> is_chosen = ranks.threads_of(run.trace);
    for (const ThreadId thread : rounds_.share().threads)
      rows_[thread].is_chosen = is_chosen[thread];
  }

  WholeRun run(Workers& workers) {
    while (!rounds_.has_ended()) {
      rounds_.run(workers,
                  [&](const Merge& merge) { model_.apply(merge.thread(), merge.event()); });
      model_.settle(rounds_, workers);
    }
    model_.finish(workers);
    std::map<std::pair<mpi::Function, SiteId>, Sum> sums;
    std::map<StackId, int64_t> samples;
    const Sites& sites = model_.sites();
    gather(workers, Workers::To::first, std::pair(sums_, samples_),
           [&](uint32_t worker, auto& theirs) {
             for (const Sum& sum : theirs.first)
               sums[{sum.function, sites.numbers.common(worker, sum.site)}] += sum;
             for (const auto& [stack, time] : theirs.second)
               samples[sites.stacks.common(worker, stack)] += time;
           });
    return workers.is_first() ? name(sums, samples) : WholeRun();
  }

 private:
  using Token = mpi::Token;
  struct Sum {
    mpi::Function function{};
    SiteId site{};
    int64_t calls = 0, time = 0, bytes = 0;

    void operator+=(const Sum& more) {
      calls += more.calls;
      time += more.time;
      bytes += more.bytes;
    }
  };
  struct Row {
    bool is_chosen = false;
    bool owes_bytes = false, has_polls = false;  // Of its present call.
    std::vector<int64_t> inner_times;
  };

  WholeRun name(const auto& sums, const std::map<StackId, int64_t>& samples) const {
    WholeRun whole;
    const std::vector<std::string> names = tell_apart(model_.sites().all());
    for (const auto& [place, sum] : sums) {
      if (sum.calls == 0) continue;
      const std::string function(mpi::spec_of(place.first).name());
      const Site& site = model_.sites()[place.second];
      whole.sites.push_back({{sum.calls, sum.time, sum.bytes},
                             function,
                             site.place,
                             names[place.second],
                             call_path_of(site)});
      CallTotals& total = whole.functions[function];
      total = {total.calls + sum.calls, total.time_ns + sum.time, total.bytes + sum.bytes};
    }
    std::ranges::stable_sort(whole.sites, std::greater(), &SiteTotals::time_ns);
    std::map<std::string, std::map<std::string, int64_t>> lines;
    for (const auto& [stack, time] : samples) {
      const Site& site = model_.sites().stacks.all()[stack];
      lines[sampled_function(site)][site.place] += time;
    }
    for (const auto& [function, times] : lines) {
      CodeTotals& code = whole.code.emplace_back(CodeTotals{function});
      code.site =
          std::ranges::max_element(times, {}, [](const auto& line) { return line.second; })->first;
      for (const auto& [place, time] : times) code.time_ns += time;
    }
    std::ranges::stable_sort(whole.code, std::greater(), &CodeTotals::time_ns);
    return whole;
  }

  Token index_of(mpi::Function function, SiteId site) {
    const auto [found, is_new] = indices_.try_emplace({function, site}, sums_.size());
    if (is_new) sums_.push_back({function, site});
    return found->second;
  }
  // A call that the checkpoint finds open counts here, with all that it has begun.
  bool counts(const mpi::Call& call) const {
    return rows_[call.thread].is_chosen && call.visibility == mpi::Visibility::shown;
  }
  Token token_for(const mpi::Call& call) {
    const Row& row = rows_[call.thread];
    return counts(call) || (row.is_chosen && row.owes_bytes) ? index_of(call.function, call.site)
                                                             : mpi::no_token;
  }
  void add_bytes(Token token, int64_t bytes) {
    if (token != mpi::no_token) sums_[token].bytes += std::max<int64_t>(bytes, 0);
  }
  void add_bytes(const mpi::Half& half, bool is_send) {
    const bool is_counted =
        half.bytes == mpi::unknown_bytes && half.completed.function != mpi::Function::none;
    add_bytes(is_send ? half.token : half.post_token,
              is_counted ? half.count * model_.datatypes()[half.datatype].size : half.bytes);
  }
  void add_sample(ThreadId thread, uint64_t address, uint64_t microseconds) {
    if (rows_[thread].is_chosen)
      samples_[model_.stack_of(thread, {0, 0, address})] +=
          static_cast<int64_t>(microseconds * 1000);
  }

  void earlier_calls(ThreadId thread, mpi::Function function,
                     const event::CallTotal& total) override {
    if (rows_[thread].is_chosen)
      sums_[index_of(function, model_.site_of(thread, total))] +=
          {{}, {}, total.calls, total.nanoseconds, total.bytes};
  }
  void earlier_samples(ThreadId thread, const event::SampleTotal& total) override {
    add_sample(thread, total.address, total.microseconds);
  }
  void sample(ThreadId thread, int64_t /*time*/, const event::Sample& sample) override {
    add_sample(thread, sample.address, sample.microseconds);
  }

  void call_begins(mpi::Call& call) override {
    rows_[call.thread].inner_times.push_back(0);
    rows_[call.thread].owes_bytes = false;
  }
  void carried(const mpi::Call& call, bool owes_bytes) override {
    rows_[call.thread].owes_bytes = owes_bytes;
  }
  void failed_polls(const mpi::Call& call, int64_t /*time*/, const mpi::Polls& polls) override {
    Row& row = rows_[call.thread];
    row.has_polls = true;
    if (counts(call) && !model_.is_before_checkpoint(call.thread))
      sums_[index_of(polls.function, polls.site)] +=
          {{}, {}, static_cast<int64_t>(polls.count), polls.nanoseconds};
  }
  void call_ends(const mpi::Call& call, const mpi::Details& details, Token /*token*/) override {
    Row& row = rows_[call.thread];
    const int64_t inner = row.inner_times.back(),
                  time = (call.exit != never ? call.exit : rounds_.frontier().latest) - call.entry;
    row.inner_times.pop_back();
    row.owes_bytes = false;
    const bool has_polls = std::exchange(row.has_polls, false);
    if (model_.is_before_checkpoint(call.thread)) return;
    if (!row.inner_times.empty()) row.inner_times.back() += counts(call) ? time : inner;
    if (!counts(call) || has_polls) return;
    const Token own = index_of(call.function, call.site);
    sums_[own] += {{}, {}, 1, time - inner};
    if (mpi::spec_of(call.function).kind == mpi::Kind::persistent) return;
    add_bytes(own, details.sent);
    add_bytes(own, details.received);
  }

  Token send_begins(const mpi::Call& call, int64_t /*time*/) override { return token_for(call); }
  Token receive_begins(const mpi::Call& call, int64_t /*time*/) override { return token_for(call); }
  void message(const mpi::Envelope& /*envelope*/, const mpi::Half& send,
               const mpi::Half& receive) override {
    if (rounds_.share().owns(send.posted.thread)) add_bytes(send, true);
    if (rounds_.share().owns(receive.posted.thread)) add_bytes(receive, false);
  }
  void unmatched(const mpi::Envelope& /*envelope*/, const mpi::Half& half, bool is_send,
                 mpi::Mismatch /*why*/) override {
    add_bytes(half, is_send);
  }
  // Only those that MPI_Start begins have their bytes from here.
  Token collective_begins(const mpi::Call& call, int64_t /*time*/) override {
    return counts(call) && mpi::base_name(call.function).starts_with("Start")
               ? index_of(call.function, call.site)
               : mpi::no_token;
  }
  Token collective_ends(Token token, uint64_t /*start*/, const mpi::Participant& member) override {
    add_bytes(token, member.details.sent);
    add_bytes(token, member.details.received);
    return mpi::no_token;
  }

  Anomalies reported_by_the_main_pass_;
  Rounds rounds_;
  mpi::Model model_;
  Table<ThreadId, Row> rows_;
  std::vector<Sum> sums_;
  absl::flat_hash_map<std::pair<mpi::Function, SiteId>, Token> indices_;
  std::map<StackId, int64_t> samples_;
};

}  // namespace

WholeRun total_whole_run(const mpi::Run& run, const Selection& ranks, Workers& workers) {
  mpi::Run end{run.trace};
  for (Process& process : end.trace.processes) process.defines_until = never;
  seek_end(end.trace, workers, 0);
  Anomalies reported_by_the_main_pass;
  end.definitions = mpi::read_definitions(end.trace, reported_by_the_main_pass, workers);
  return Totalling(end, ranks, workers).run(workers);
}

}  // namespace weft
