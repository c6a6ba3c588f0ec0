#include "emulator/clocks/alignment.hpp"

#include <algorithm>

#include "emulator/clocks/fit.hpp"
#include "emulator/clocks/saved_fit.hpp"
#include "emulator/mpi/dependence.hpp"
#include "emulator/mpi/model.hpp"
#include "emulator/order/rounds.hpp"
#include "emulator/text/text.hpp"

namespace weft::mpi {
namespace {

// The fit's number for each host. That of the first loom is 0.
std::map<uint32_t, uint32_t> number_hosts(const Trace& trace) {
  std::map<uint32_t, uint32_t> numbers;
  for (const Loom& loom : trace.looms) numbers.try_emplace(loom.host, numbers.size());
  return numbers;
}

// Takes the edges that the standard requires, which hold on any clock.
class Causes : public Listener {
 public:
  Causes(const Trace& trace, const Share& share, const Communicators& communicators)
      : hosts(number_hosts(trace)),
        fit(hosts.size()),
        share_(share),
        communicators_(communicators) {
    for (const ThreadId thread : trace.threads.ids())
      host_of_thread_.push_back(hosts.at(trace.loom_of(thread).host));
  }

  void message(const Envelope& /*envelope*/, const Half& send, const Half& receive) override {
    if (!share_.owns(receive.completed.thread)) return;
    const auto is_required = [&](Flow flow) {
      return edges_of({flow, send.bytes, send.mode}).needed.strength == Strength::required;
    };
    if (is_required(Flow::in)) add(send.posted, receive.completed);
    // Only of a send that ends first do all workers know the end.
    if (is_required(Flow::out) && send.completed.exit <= receive.completed.exit)
      add(receive.posted, send.completed);
  }

  void operation(const Operation& operation) override {
    const std::vector<Participant>& members = operation.participants;
    const std::string_view name = base_name(members[0].posted.function);
    const auto differs = [&](const Participant& member) {
      return member.posted.function != members[0].posted.function &&
             base_name(member.posted.function) != name;
    };
    const Groups& comm = communicators_.groups_of(operation.comm);
    if (comm.is_inter() || std::ranges::any_of(members, differs)) return;
    std::vector<const Participant*> by_slot;
    for (const Participant& member : members) {
      const Edge edge =
          edges_of(Part::of_collective(member.posted.function, member.details, comm.sizes)).needed;
      if (!edge || edge.strength != Strength::required) continue;
      if (edge.whom == Whom::group) return add_all_to_all(members);
      if (by_slot.empty()) {
        by_slot.resize(comm.members.size());
        for (const Participant& other : members) by_slot[other.details.slot] = &other;
      }
      // All lower ranks would be quadratic. The next one is tied to those below it.
      const int32_t first = edge.whom == Whom::lower ? std::max(edge.last - 2, 0) : edge.first;
      for (const Participant* other : std::span(by_slot).subspan(first, edge.last - first)) {
        if (other != nullptr && other->details.sent > 0) add(other->posted, member.completed);
      }
    }
  }

  std::map<uint32_t, uint32_t> hosts;
  ClockFit fit;

 private:
  // A rough time is rounded down, so it can still be a cause, but not an effect.
  static bool has_exact_exit(const Call& call) {
    return call.visibility != Visibility::paused && call.exit != never;
  }

  void add(const Call& cause, const Call& effect) {
    if (has_exact_exit(effect)) fit.add(host_of(cause), cause.entry, host_of(effect), effect.exit);
  }

  // Every pair of looms would be quadratic. Each is tied to the first and to its neighbour.
  void add_all_to_all(const std::vector<Participant>& members) {
    std::map<uint32_t, std::pair<Call, Call>> last_in_and_first_out;
    for (const Participant& member : members) {
      auto& [in, out] =
          last_in_and_first_out.try_emplace(host_of(member.posted), member.posted, member.completed)
              .first->second;
      if (member.posted.entry > in.entry) in = member.posted;
      if (has_exact_exit(member.completed) &&
          (member.completed.exit < out.exit || !has_exact_exit(out)))
        out = member.completed;
    }
    const auto* first = &last_in_and_first_out.begin()->second;
    const auto* previous = first;
    for (const auto& [loom, own] : last_in_and_first_out) {
      for (const auto* other : {first, previous}) {
        add(own.first, other->second);
        add(other->first, own.second);
      }
      previous = &own;
    }
  }

  uint32_t host_of(const Call& call) const { return host_of_thread_[call.thread]; }

  const Share& share_;
  const Communicators& communicators_;
  std::vector<uint32_t> host_of_thread_;
};

// Its pivots count from the start of the trace's time, which is given too.
SavedFit fit_clocks(const Run& run, Workers& workers) {
  Anomalies reported_by_the_main_pass;
  Rounds rounds(run.trace, Rounds::Unit::process, {}, reported_by_the_main_pass, workers, 400);
  Causes causes(run.trace, rounds.share(), run.definitions.communicators);
  Model model(run, rounds.share(), causes, reported_by_the_main_pass);
  while (!rounds.has_ended()) {
    rounds.run(workers, [&](ThreadId thread, const Event& event) { model.apply(thread, event); });
    model.settle(rounds, workers);
  }
  model.finish(workers);
  causes.fit.pool(workers);
  return {causes.fit.solve(), rounds.origin()};
}

}  // namespace

Anomaly cause_of_early_arrivals(const Trace& trace) {
  const bool has_one_clock = trace.importer.empty() && number_hosts(trace).size() == 1;
  return has_one_clock ? Anomaly::message_order : Anomaly::clocks_disagree;
}

bool has_saved_fit(const Trace& trace, Workers& workers) {
  return !workers.any(!SavedFit::load(trace, number_hosts(trace).size()));
}

void align_clocks(Run& run, int threads, Anomalies& anomalies, Workers& workers) {
  Trace& trace = run.trace;
  const std::map<uint32_t, uint32_t> hosts = number_hosts(trace);
  std::optional<SavedFit> saved = SavedFit::load(trace, hosts.size());
  if (workers.any(!saved)) {
    work_in_shares(team_size(trace, workers, threads), anomalies, workers,
                   [&](Anomalies& /*found*/, Workers& team) {
                     SavedFit made = fit_clocks(run, team);
                     if (team.is_first() || !workers.is_alone()) saved = std::move(made);
                   });
    if (workers.is_first()) saved.value().save(trace);
  }
  const auto& [fit, origin] = saved.value();
  int64_t uncertainty = 0, moved = 0;
  double drift = 0;
  std::vector<std::string> loose;
  for (size_t loom = 0; loom < trace.looms.size(); ++loom) {
    const uint32_t host = hosts.at(trace.looms[loom].host);
    ClockCorrection& clock = trace.looms[loom].clock;
    const ClockCorrection& found = fit.corrections[host];
    clock = {clock.offset + found.offset, found.drift, found.pivot + origin - clock.offset};
    moved = std::max(moved, std::abs(found.offset));
    drift = std::max(drift, std::abs(found.drift));
    uncertainty = std::max(uncertainty, fit.uncertainties[host].value_or(0));
    if (!fit.uncertainties[host]) loose.push_back(trace.looms[loom].name);
  }
  if (!loose.empty()) {
    anomalies.add(Anomaly::clocks_uncertain,
                  fmt::format("no messages run both ways between {} and {}, so their times agree "
                              "only as well as their wall clocks",
                              trace.looms[0].name,
                              loose.size() == 1 ? loose[0] : counted(loose.size(), "other host")));
  }
  if (fit.worst_violation > 0) {
    anomalies.add(
        Anomaly::clocks_uncertain,
        fmt::format(
            "the hosts' clocks do not drift evenly: times between hosts are off by {} or more",
            duration_text(fit.worst_violation)));
  }
  run.clocks = fmt::format(
      "{} aligned, moved by up to {} and {:.1f} ppm; uncertainty {}", counted(hosts.size(), "host"),
      duration_text(moved), drift * 1e6,
      loose.empty() ? duration_text(std::max(uncertainty, fit.worst_violation)) : "unknown");
}

}  // namespace weft::mpi
