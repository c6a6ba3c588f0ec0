#include "emulator/analysis/check/leftovers.hpp"

#include <fmt/ranges.h>

namespace weft {

void Leftovers::take(const mpi::DescribedCall& call) {
  const mpi::Arguments& given = call.arguments;
  const ProcessId process = wording_.trace.owner_of(call.call.thread);
  if (given.error_class) return;
  if (call.call.function == mpi::Function::MPI_Finalize_) has_finalized_[process] = true;
  if (call.call.function == mpi::Function::MPI_Request_free_ && given.unfinished)
    add_freed_request(call.call, *given.unfinished);
  if (!wording_.model.has_all_arguments()) return;
  for (const auto& [kind, value] : given.made) makers_[{process, kind, value}].push_back(call.call);
  const auto found =
      given.freed ? makers_.find({process, given.freed->kind, given.freed->value}) : makers_.end();
  if (found == makers_.end()) return;
  found->second.pop_back();
  if (found->second.empty()) makers_.erase(found);
}

void Leftovers::add_freed_request(const mpi::Call& freeing, const mpi::Call& posted) {
  problems_.add(
      {.kind = ProblemKind::unfinished_request,
       .is_error = false,
       .calls = {posted, freeing},
       .variant = 1,
       .can_stop_job = false},
      [&words = wording_, freeing, posted] {
        return fmt::format(
            "The request of {} is freed by {} before a Wait or a Test has completed it. MPI "
            "allows that, but then does not tell when its buffer may be used again.",
            words.by(posted), words.at(freeing));
      });
}

void Leftovers::add_leak(const mpi::Call& maker, std::string_view noun) {
  problems_.add(
      {.kind = ProblemKind::leak, .is_error = false, .calls = {maker}, .can_stop_job = false},
      [&words = wording_, maker, noun] {
        return fmt::format("The {} of {} is never {}.", noun, words.by(maker),
                           noun == "file" ? "closed" : "freed");
      });
}

void Leftovers::add_requests(const mpi::OpenRequests& requests) {
  const std::vector<mpi::Call>& makers = requests.makers;
  if (makers.empty()) return;
  if (!requests.is_active) return add_leak(makers[0], "request");
  problems_.add(
      {.kind = ProblemKind::unfinished_request,
       .calls = makers,
       .count = requests.count,
       .can_stop_job = false},
      [&words = wording_, makers] {
        std::vector<std::string> others;
        for (const mpi::Call& maker : std::span(makers).subspan(1))
          others.push_back(" or " + words.at(maker));
        return fmt::format(
            "A request of {}{} is never completed: no Wait or Test ends it before MPI_Finalize. "
            "Its variable may have been overwritten.{}",
            words.by(makers[0]), fmt::join(others, ""),
            others.empty() ? ""
                           : " MPI gave these calls one handle, so weft cannot tell which it is.");
      });
}

void Leftovers::add_unreceived(const mpi::PendingHalf& send, int64_t count, bool was_probed) {
  const ProcessId receiver =
      wording_.communicators.process_in(send.envelope.comm, send.envelope.destination);
  if (receiver == no_process || !has_finalized_[receiver]) return;
  const int32_t rank = wording_.trace.processes[receiver].world_rank;
  if (send.half.is_dropped()) {
    const int32_t sender = wording_.rank_of(send.half.posted);
    return problems_.add(
        {.kind = ProblemKind::unreceived_message,
         .ranks = {sender, rank},
         .variant = 1,
         .count = static_cast<uint64_t>(count),
         .can_stop_job = false},
        [&words = wording_, &send, sender, rank] {
          return fmt::format(
              "Rank {} never receives messages that rank {} has sent it with tag {}, on {}. "
              "--keep has dropped their calls.",
              rank, sender, send.envelope.tag, words.communicators.label(send.envelope.comm));
        });
  }
  problems_.add(
      {.kind = ProblemKind::unreceived_message,
       .calls = {send.half.posted},
       .ranks = {wording_.rank_of(send.half.posted), rank},
       .can_stop_job = false},
      [&words = wording_, &send, rank, was_probed] {
        return fmt::format(
            "The message of {} ({} with tag {}, on {}) is never received: rank {} {}.",
            words.by(send.half.posted), words.amount({send.half.datatype, send.half.count}),
            send.envelope.tag, words.communicators.label(send.envelope.comm), rank,
            was_probed ? "only probes it" : "reaches MPI_Finalize without a receive that fits");
      });
}

void Leftovers::add_leaks() {
  std::vector<std::pair<mpi::Call, mpi::Object>> leaked;
  for (const auto& [handle, makers] : makers_) {
    const auto [process, kind, value] = handle;
    for (const mpi::Call& maker : makers) {
      if (has_finalized_[process]) leaked.emplace_back(maker, kind);
    }
  }
  std::ranges::stable_sort(leaked, {}, [&](const auto& leak) {
    return std::pair(wording_.rank_of(leak.first), leak.first.entry);
  });
  for (const auto& [maker, kind] : leaked) add_leak(maker, noun_of(kind));
}

void Leftovers::finish(const Instant& instant) {
  const Trace& trace = wording_.trace;
  const mpi::Pending& pending = instant.pending;
  for (const ProcessId process : trace.processes.ids()) {
    if (trace.processes[process].ending == Ending::in_order) has_finalized_[process] = true;
  }
  // Other tracers need not record what frees a handle, or ends a request or an epoch.
  const bool has_all_ends = trace.importer.empty();
  // Callbacks inside MPI_Finalize may still free handles, and in a job that runs do more.
  if (has_all_ends) add_leaks();
  for (const auto& call : pending.calls) {
    if (call && call->call.function == mpi::Function::MPI_Finalize_ && !instant.is_live)
      has_finalized_[trace.owner_of(call->call.thread)] = true;
  }
  for (const ProcessId process : trace.processes.ids()) {
    for (const mpi::OpenRequests& requests : pending.open_requests[process]) {
      if (has_finalized_[process] && has_all_ends) add_requests(requests);
    }
  }
  for (const mpi::PendingHalf& half : pending.halves) {
    const mpi::PendingHalf* receive = instant.partner_of(half.serial);
    const bool was_probed = receive != nullptr && pending.only_probed.contains(receive->serial);
    if (half.is_send && (was_probed || !instant.is_met(half.serial)))
      add_unreceived(half, instant.count_unmet(half.serial), was_probed);
  }
  for (const auto& [number, window] : pending.windows) {
    for (const auto& [process, epochs] : window) {
      const std::optional<mpi::Call> open = epochs->unfinished();
      if (!open || !has_finalized_[process] || !has_all_ends) continue;
      problems_.add({.kind = ProblemKind::outside_epoch,
                     .calls = {*open},
                     .variant = 1,
                     .can_stop_job = false},
                    [&words = wording_, call = *open] {
                      return fmt::format("Nothing closes the epoch of {} before MPI_Finalize.",
                                         words.by(call));
                    });
    }
  }
}

}  // namespace weft
