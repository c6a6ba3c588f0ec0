#include "emulator/analysis/inspect/snapshot.hpp"

#include <chrono>

#include "emulator/analysis/inspect/diagnosis.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

using Part = mpi::PendingPart;

class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(Instant& instant)
      : instant_(instant),
        trace_(instant.run.trace),
        communicators_(instant.run.definitions.communicators),
        dependences_(instant) {}

  Snapshot build(bool lists_all, const Anomalies& anomalies) && {
    snapshot_.trace = trace_.folder.string();
    snapshot_.run = identity_of(trace_);
    snapshot_.at_ns = instant_.time;
    snapshot_.progress_ns = instant_.last_progress;
    snapshot_.kept_from_ns = trace_.kept_from;
    snapshot_.complete = is_complete(trace_, anomalies);
    if (instant_.is_live)
      snapshot_.now_ns = std::max(trace_.read_at - instant_.origin, instant_.time);
    snapshot_.ranks.resize(trace_.rank_count);
    for (int32_t rank = 0; rank < trace_.rank_count; ++rank) {
      snapshot_.ranks[rank].rank = rank;
      snapshot_.ranks[rank].state = "untraced";
    }
    for (const ProcessId process : trace_.processes.ids()) add_rank(process);
    add_queued();
    add_definitions(lists_all);
    diagnose(instant_, dependences_, snapshot_);
    return std::move(snapshot_);
  }

 private:
  std::optional<int32_t> rank_in(CommId comm, int32_t slot) const {
    const ProcessId process = communicators_.process_in(comm, slot);
    if (process != no_process) return trace_.processes[process].world_rank;
    return comm == 0 && slot >= 0 && slot < trace_.rank_count ? std::optional(slot) : std::nullopt;
  }

  std::string place_of(const mpi::Call& call) const {
    return instant_.model.sites()[call.site].place;
  }
  static std::string name_of(const mpi::Call& call) {
    return std::string(mpi::spec_of(call.function).name());
  }

  std::string use_communicator(CommId comm) {
    if (comm != unknown_comm) used_communicators_.insert(comm);
    return communicators_.label(comm);
  }
  std::string use_datatype(mpi::TypeId type) {
    used_datatypes_.insert(type);
    return instant_.model.datatypes()[type].label();
  }

  RequestStatus status_of(ThreadId thread, const Part& part) {
    constexpr std::array kinds = {"send", "receive", "probe", "collective"};
    RequestStatus status{{kinds[static_cast<size_t>(part.kind)]},
                         name_of(part.posted),
                         place_of(part.posted),
                         dependences_.need_of(thread, part).processes == nullptr,
                         instant_.wording.site_name(part.posted.site)};
    const mpi::Envelope& envelope = part.envelope;
    status.communicator = use_communicator(envelope.comm);
    if (part.kind == Part::Kind::collective) {
      const mpi::Groups& comm = communicators_.groups_of(envelope.comm);
      const int32_t first_peer =
          comm.is_inter() && envelope.source < comm.sizes[0] ? comm.sizes[0] : 0;
      if (part.details.is_root || part.details.root >= 0)
        status.root = rank_in(
            envelope.comm, part.details.is_root ? envelope.source : first_peer + part.details.root);
      return status;
    }
    status.peer = rank_in(envelope.comm,
                          part.kind == Part::Kind::send ? envelope.destination : envelope.source);
    status.any_source = envelope.source == mpi::any_peer;
    status.any_tag = envelope.tag == mpi::any_tag;
    if (!status.any_tag) status.tag = envelope.tag;
    if (part.kind == Part::Kind::probe) return status;
    status.count = part.count;
    status.datatype = use_datatype(part.datatype);
    return status;
  }

  void add_needs(ThreadId thread, ThreadStatus& status) const {
    constexpr size_t max_listed = 16;
    const std::vector<Dependences::Need> needs = dependences_.needs_of(thread);
    std::set<int32_t> ranks;
    size_t unlisted = 0;
    for (const Dependences::Need& need : needs) {
      const size_t listed = std::min(need.processes->size(), max_listed);
      for (const ProcessId process : std::span(*need.processes).first(listed))
        ranks.insert(trace_.processes[process].world_rank);
      unlisted = std::max(unlisted, need.processes->size() - listed);
      if (need.needs_any && need.processes->size() > 1) ranks.erase(trace_.rank_of(thread));
    }
    status.waits_for.assign(ranks.begin(), ranks.end());
    status.waits_for_count = static_cast<int32_t>(ranks.size() + unlisted);
    status.waits_for_any =
        !needs.empty() && (needs.size() == 1 ? needs[0].needs_any : dependences_.needs_any(thread));
  }

  ThreadStatus status_of(ThreadId thread) {
    const Instant::ThreadNow& now = instant_.threads[thread];
    const auto& call = instant_.pending.calls[thread];
    ThreadStatus status{{},
                        trace_.threads[thread].tid,
                        now.is_alive || now.has_ended ? "computing" : "not_started"};
    if (now.last_call.function != mpi::Function::none) {
      status.last_call = name_of(now.last_call);
      status.last_site = place_of(now.last_call);
      status.site_name = instant_.wording.site_name(now.last_call.site);
      status.since_ns = now.last_call.exit;
    }
    const bool is_polling = instant_.is_polling(thread);
    if (!call && !is_polling) {
      if (now.sampled_at < status.since_ns || now.has_ended) return status;
      status.call_path = call_path_of(instant_.model.sites().stacks.all()[now.stack]);
      status.sampled_ns = now.sampled_at;
      return status;
    }

    const mpi::Call& shown = call ? call->call : now.last_call;
    status.call = name_of(shown);
    status.site = place_of(shown);
    status.site_name = instant_.wording.site_name(shown.site);
    status.call_path = call_path_of(instant_.model.sites()[shown.site]);
    status.since_ns = is_polling && now.polling_since >= 0 ? now.polling_since : shown.entry;
    for (const Part& part :
         is_polling ? instant_.pending.requests[trace_.owner_of(thread)] : call->parts)
      status.requests.push_back(status_of(thread, part));
    add_needs(thread, status);
    status.state = is_polling ? "polling" : status.waits_for.empty() ? "in_call" : "blocked";
    if (status.requests.empty()) return status;
    const auto lacking = std::ranges::find(status.requests, false, &RequestStatus::can_complete);
    static_cast<Arguments&>(status) =
        lacking != status.requests.end() ? *lacking : status.requests[0];
    if (status.requests.size() == 1 && status.requests[0].call == status.call)
      status.requests.clear();
    return status;
  }

  void add_rank(ProcessId process) {
    const Process& known = trace_.processes[process];
    if (known.world_rank < 0) return;
    std::vector<ThreadStatus> threads;
    const auto death = instant_.failures.deaths().find(process);
    const bool has_died = death != instant_.failures.deaths().end();
    const int32_t fatal_thread =
        has_died && death->second.call ? trace_.threads[death->second.call->call.thread].tid : -1;
    for (const ThreadId thread : trace_.threads_of(process)) threads.push_back(status_of(thread));
    std::ranges::stable_sort(threads, std::greater(), [&](const ThreadStatus& thread) {
      return std::tuple(thread.thread == fatal_thread, thread.state == "blocked",
                        thread.call.has_value(), thread.last_call.has_value());
    });
    RankStatus& rank = snapshot_.ranks[known.world_rank] = {
        threads[0], known.world_rank, trace_.looms[known.loom].name, known.pid};
    std::ranges::copy_if(std::span(threads).subspan(1), std::back_inserter(rank.other_threads),
                         [](const ThreadStatus& thread) { return thread.call.has_value(); });
    if (instant_.is_last && known.ending == Ending::unrecorded) rank.state = "untraced";
    if (!dependences_.is_gone(process)) return;
    rank.waits_for.clear();
    rank.waits_for_count = 0;
    rank.state = has_died ? (death->second.cause.signal != 0 ? "dead" : "aborted")
                 : dependences_.has_finalized(process) || known.ending == Ending::in_order
                     ? "finished"
                 : known.ending == Ending::aborted ? "aborted"
                 : known.ending == Ending::cut     ? "dead"
                                                   : "exited";
    const auto abort = instant_.returned_aborts.find(process);
    if (abort == instant_.returned_aborts.end()) return;
    static_cast<ThreadStatus&>(rank) = {{},
                                        trace_.threads[abort->second.thread].tid,
                                        "aborted",
                                        name_of(abort->second),
                                        place_of(abort->second),
                                        abort->second.entry};
    rank.site_name = instant_.wording.site_name(abort->second.site);
    rank.call_path = call_path_of(instant_.model.sites()[abort->second.site]);
  }

  void add_queued() {
    for (const mpi::PendingHalf& send : instant_.pending.halves) {
      const mpi::Half& half = send.half;
      const bool has_failed = half.posted.exit == never && instant_.failures.deaths().contains(
                                                               trace_.owner_of(half.posted.thread));
      if (!instant_.is_queued(send) || has_failed) continue;
      if (half.is_dropped()) {
        if (const int64_t count = instant_.count_unmet(send.serial); count > 0)
          snapshot_.queued.push_back({.from = trace_.rank_of(half.posted.thread),
                                      .tag = send.envelope.tag,
                                      .to = rank_in(send.envelope.comm, send.envelope.destination),
                                      .communicator = use_communicator(send.envelope.comm),
                                      .call = counted(count, "earlier send")});
        continue;
      }
      snapshot_.queued.push_back({trace_.rank_of(half.posted.thread), send.envelope.tag,
                                  rank_in(send.envelope.comm, send.envelope.destination),
                                  use_communicator(send.envelope.comm), use_datatype(half.datatype),
                                  name_of(half.posted), place_of(half.posted), half.count,
                                  std::max<int64_t>(half.bytes, 0), half.posted.entry,
                                  instant_.is_met(send.serial) && !send.is_cancelling,
                                  instant_.wording.site_name(half.posted.site)});
    }
    std::ranges::stable_sort(snapshot_.queued, {}, &QueuedMessage::from);
  }

  void add_definitions(bool lists_all) {
    for (const CommId id : communicators_.all.ids()) {
      if (!lists_all && !used_communicators_.contains(id)) continue;
      const mpi::Groups& comm = communicators_.groups_of(id);
      auto& groups =
          snapshot_.communicators.emplace_back(CommunicatorMembers{communicators_.label(id)})
              .groups;
      for (int32_t slot = 0; slot < std::ssize(comm.members); ++slot) {
        if (slot == 0 || slot == comm.sizes[0]) groups.emplace_back();
        groups.back().push_back(rank_in(id, slot).value_or(-1));
      }
    }
    for (mpi::TypeId id = 1; id < instant_.model.datatypes().size(); ++id) {
      const mpi::Datatype& type = instant_.model.datatypes()[id];
      if (!type.layout.empty() && (lists_all || used_datatypes_.contains(id)))
        snapshot_.datatypes.push_back({type.name, type.layout, type.size, type.extent});
    }
  }

  Instant& instant_;
  const Trace& trace_;
  const mpi::Communicators& communicators_;
  const Dependences dependences_;
  Snapshot snapshot_;
  std::set<uint32_t> used_communicators_, used_datatypes_;
};

}  // namespace

Snapshot take_snapshot(const mpi::Run& run, std::optional<int64_t> at, bool lists_all,
                       Anomalies& anomalies) {
  Instant instant(run, anomalies);
  instant.follow(at);
  return take_snapshot(instant, lists_all, anomalies);
}

Snapshot take_snapshot(Instant& instant, bool lists_all, const Anomalies& anomalies) {
  return SnapshotBuilder(instant).build(lists_all, anomalies);
}

}  // namespace weft
