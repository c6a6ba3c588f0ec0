#include "emulator/mpi/clock_alignment.hpp"

#include <algorithm>

#include "emulator/mpi/clock_fit.hpp"
#include "emulator/mpi/model.hpp"
#include "emulator/read/merge.hpp"
#include "emulator/read/text.hpp"

namespace weft::mpi {
namespace {

// Whether no member can leave before all have entered. Without data, an MPI may skip the exchange.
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

class Causes : public Listener {
 public:
  Causes(const Trace& trace, const Communicators& communicators)
      : fit(trace.looms.size()), trace_(trace), communicators_(communicators) {}

  void message(const Envelope& /*envelope*/, const Half& send, const Half& receive) override {
    add(send.posted, receive.completed);
  }

  void operation(const Operation& operation) override {
    const std::vector<Participant>& members = operation.participants;
    const std::string_view name = base_name(members[0].posted.function);
    const auto differs = [&](const Participant& member) {
      return base_name(member.posted.function) != name;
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

  ClockFit fit;

 private:
  // A rough time is rounded down, so it can still be a cause, but not an effect.
  static bool has_exact_exit(const Call& call) {
    return call.visibility != Visibility::paused && call.exit != never;
  }

  void add(const Call& cause, const Call& effect) {
    if (has_exact_exit(effect)) fit.add(loom_of(cause), cause.entry, loom_of(effect), effect.exit);
  }

  // Every pair of looms would be quadratic. Each is tied to the first and to its neighbour.
  void add_all_to_all(const std::vector<Participant>& members) {
    std::map<uint32_t, std::pair<Call, Call>> last_in_and_first_out;
    for (const Participant& member : members) {
      auto& [in, out] =
          last_in_and_first_out.try_emplace(loom_of(member.posted), member.posted, member.completed)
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

  uint32_t loom_of(const Call& call) const { return trace_.process_of(call.thread).loom; }

  const Trace& trace_;
  const Communicators& communicators_;
};

}  // namespace

std::string align_clocks(Trace& trace, const Definitions& definitions, Anomalies& anomalies) {
  Anomalies reported_by_the_main_pass;
  Causes causes(trace, definitions.communicators);
  Model model(trace, definitions, causes, reported_by_the_main_pass);
  Merge merge(trace, reported_by_the_main_pass);
  while (merge.next()) model.apply(merge.thread(), merge.event());
  model.finish();

  const ClockFit::Result fit = causes.fit.solve();
  int64_t uncertainty = 0, moved = 0;
  double drift = 0;
  std::vector<std::string> loose;
  for (size_t loom = 0; loom < trace.looms.size(); ++loom) {
    ClockCorrection& clock = trace.looms[loom].clock;
    const ClockCorrection& found = fit.corrections[loom];
    clock = {clock.offset + found.offset, found.drift, found.pivot + merge.origin() - clock.offset};
    moved = std::max(moved, std::abs(found.offset));
    drift = std::max(drift, std::abs(found.drift));
    uncertainty = std::max(uncertainty, fit.uncertainties[loom].value_or(0));
    if (!fit.uncertainties[loom]) loose.push_back(trace.looms[loom].name);
  }
  if (!loose.empty()) {
    anomalies.remark(
        "clocks", fmt::format("no messages run both ways between {} and {}, so their times agree "
                              "only as well as their wall clocks",
                              trace.looms[0].name,
                              loose.size() == 1 ? loose[0] : counted(loose.size(), "other host")));
  }
  if (fit.worst_violation > 0) {
    anomalies.remark(
        "clocks",
        fmt::format(
            "the hosts' clocks do not drift evenly: times between hosts are off by {} or more",
            duration_text(fit.worst_violation)));
  }
  return fmt::format(
      "{} aligned, moved by up to {} and {:.1f} ppm; uncertainty {}",
      counted(trace.looms.size(), "host"), duration_text(moved), drift * 1e6,
      loose.empty() ? duration_text(std::max(uncertainty, fit.worst_violation)) : "unknown");
}

}  // namespace weft::mpi
