#include "emulator/clocks/alignment.hpp"

#include <algorithm>

#include "emulator/clocks/fit.hpp"
#include "emulator/mpi/model.hpp"
#include "emulator/order/rounds.hpp"
#include "emulator/text/text.hpp"

namespace weft::mpi {
namespace {

// Whether no member can leave before all have entered. Without data, an MPI may skip the exchange,
// so the forms with a count for each member do not qualify.
bool synchronises(const Participant& member) {
  using enum Function;
  const Function function = member.posted.function;
  if (function == MPI_Barrier_ || function == MPI_Ibarrier_) return true;
  constexpr std::array all_to_all = {MPI_Allreduce_,  MPI_Iallreduce_, MPI_Allgather_,
                                     MPI_Iallgather_, MPI_Alltoall_,   MPI_Ialltoall_};
  return member.details.received > 0 && std::ranges::any_of(all_to_all, [&](Function f) {
           return base_name(f) == base_name(function);
         });
}

// The fit's number for each host. That of the first loom is 0.
std::map<uint32_t, uint32_t> number_hosts(const Trace& trace) {
  std::map<uint32_t, uint32_t> numbers;
  for (const Loom& loom : trace.looms) numbers.try_emplace(loom.host, numbers.size());
  return numbers;
}

class Causes : public Listener {
 public:
  Causes(const Trace& trace, const Communicators& communicators)
      : hosts(number_hosts(trace)),
        fit(hosts.size()),
        trace_(trace),
        communicators_(communicators) {
    for (size_t thread = 0; thread < trace.threads.size(); ++thread)
      host_of_thread_.push_back(hosts.at(trace.loom_of(thread).host));
  }

  void message(const Envelope& /*envelope*/, const Half& send, const Half& receive) override {
    if (trace_.owns(receive.completed.thread)) add(send.posted, receive.completed);
  }

  void operation(const Operation& operation) override {
    const std::vector<Participant>& members = operation.participants;
    const std::string_view name = base_name(members[0].posted.function);
    const auto differs = [&](const Participant& member) {
      return member.posted.function != members[0].posted.function &&
             base_name(member.posted.function) != name;
    };
    if (communicators_.all[operation.comm].is_inter() || std::ranges::any_of(members, differs))
      return;
    if (synchronises(members[0])) return add_all_to_all(members);
    const auto root = std::ranges::find_if(
        members, [](const Participant& member) { return member.details.is_root; });
    if (root == members.end()) return;
    for (const Participant& member : members) {
      if (member.details.received > 0) add(root->posted, member.completed);
      if (member.details.sent > 0) add(member.posted, root->completed);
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

  const Trace& trace_;
  const Communicators& communicators_;
  std::vector<uint32_t> host_of_thread_;
};

}  // namespace

std::string_view cause_of_early_arrivals(const Trace& trace) {
  const bool has_one_clock = trace.importer.empty() && number_hosts(trace).size() == 1;
  return has_one_clock ? "message order" : "clocks";
}

std::string align_clocks(Trace& trace, const Definitions& definitions, Anomalies& anomalies) {
  Anomalies reported_by_the_main_pass;
  Causes causes(trace, definitions.communicators);
  Model model(trace, definitions, causes, reported_by_the_main_pass);
  Rounds rounds(trace, Rounds::Unit::process, reported_by_the_main_pass, {}, 400);
  while (!rounds.has_ended()) {
    rounds.run([&](const Merge& merge) { model.apply(merge.thread(), merge.event()); });
    model.settle(rounds.frontier().time);
  }
  model.finish();
  causes.fit.pool(*trace.workers);

  const ClockFit::Result fit = causes.fit.solve();
  int64_t uncertainty = 0, moved = 0;
  double drift = 0;
  std::vector<std::string> loose;
  for (size_t loom = 0; loom < trace.looms.size(); ++loom) {
    const uint32_t host = causes.hosts.at(trace.looms[loom].host);
    ClockCorrection& clock = trace.looms[loom].clock;
    const ClockCorrection& found = fit.corrections[host];
    clock = {clock.offset + found.offset, found.drift,
             found.pivot + rounds.origin() - clock.offset};
    moved = std::max(moved, std::abs(found.offset));
    drift = std::max(drift, std::abs(found.drift));
    uncertainty = std::max(uncertainty, fit.uncertainties[host].value_or(0));
    if (!fit.uncertainties[host]) loose.push_back(trace.looms[loom].name);
  }
  if (!loose.empty() && trace.workers->is_first()) {
    anomalies.remark(
        "clocks", fmt::format("no messages run both ways between {} and {}, so their times agree "
                              "only as well as their wall clocks",
                              trace.looms[0].name,
                              loose.size() == 1 ? loose[0] : counted(loose.size(), "other host")));
  }
  if (fit.worst_violation > 0 && trace.workers->is_first()) {
    anomalies.remark(
        "clocks",
        fmt::format(
            "the hosts' clocks do not drift evenly: times between hosts are off by {} or more",
            duration_text(fit.worst_violation)));
  }
  return fmt::format(
      "{} aligned, moved by up to {} and {:.1f} ppm; uncertainty {}",
      counted(causes.hosts.size(), "host"), duration_text(moved), drift * 1e6,
      loose.empty() ? duration_text(std::max(uncertainty, fit.worst_violation)) : "unknown");
}

}  // namespace weft::mpi
