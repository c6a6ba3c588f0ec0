#include "emulator/analysis/inspect/failures.hpp"

#include <csignal>

#include "tracer/events/mpi_errors.hpp"

namespace weft {
namespace {

using enum mpi::Function;

// A program that gives up after an error does so within this many calls.
constexpr int calls_to_give_up = 4;

bool has_class(const mpi::ErrorSpec* error, std::string_view name) {
  return error != nullptr && error->name == name;
}

}  // namespace

std::string signal_name(int signal) {
  const std::map<int, std::string> names = {{SIGSEGV, "SIGSEGV"},
                                            {SIGBUS, "SIGBUS"},
                                            {SIGFPE, "SIGFPE"},
                                            {SIGILL, "SIGILL"},
                                            {SIGABRT, "SIGABRT"}};
  return names.contains(signal) ? names.at(signal) : fmt::format("signal {}", signal);
}

void Failures::take(const mpi::DescribedCall& call) {
  const ThreadId thread = call.call.thread;
  const ProcessId process = wording_.trace.owner_of(thread);
  if (deaths_.contains(process)) return;
  const mpi::Function function = call.call.function;
  const mpi::Arguments& given = call.arguments;
  if (mpi::semantics_of(function).starts_mpi || call.arguments.member.comm != unknown_comm)
    has_started_[process] = true;
  has_sessions_ = has_sessions_ || function == MPI_Session_init_;
  if (function == MPI_Finalize_) finalized_at_[process] = call.call.exit;
  // A jump out of a call may be a signal handler's.
  const bool has_failed =
      given.error_class && (!given.is_abandoned || find_fault(wording_, call, false));
  if (std::optional<Returned>& latest = returned_[thread]) {
    latest->is_noticed =
        latest->is_noticed || function == MPI_Error_class_ || function == MPI_Error_string_;
    if (++latest->calls_since > calls_to_give_up || has_failed) {
      due_errors_.push_back(std::move(*latest));
      latest.reset();
    }
  }
  if (!has_failed && given.displacement && !wording_.model.memory_at(call.details))
    return due_accesses_.push_back(call);
  if (!has_failed) return add_fault(call);
  returned_[thread] =
      Returned{call, 0, given.is_abandoned || given.has_inner_calls || is_in_python(call.call)};
  if (given.was_refused && call.details.operation != 0)
    refusals_[{process, call.details.comm}] = {call.details.operation, call.call};
}

// There an error is an exception, which no program can overlook.
bool Failures::is_in_python(const mpi::Call& call) const {
  for (const Site* frame = &wording_.model.sites()[call.site]; frame != nullptr;
       frame = frame->caller.get()) {
    if (frame->path.ends_with(".py")) return true;
  }
  return false;
}

void Failures::take_death(ThreadId thread, Death death) {
  if (death.call && death.call->call.function == MPI_Abort_) return;
  deaths_.try_emplace(wording_.trace.owner_of(thread), std::move(death));
}

void Failures::take_pending(const mpi::PendingCall& call, bool has_job_ended) {
  const ProcessId process = wording_.trace.owner_of(call.call.thread);
  if (deaths_.contains(process)) return;
  // The program's own error handler gives up.
  if (call.call.function == MPI_Abort_ && call.outer)
    return take_death(call.call.thread, {call.call.entry, {}, call.outer});
  const auto fault = find_fault(wording_, call, false);
  const bool is_untimely = !untimeliness_of(call).empty();
  if (has_job_ended && (is_untimely || (fault && fault->kind == ProblemKind::invalid_argument)))
    return take_death(call.call.thread, {call.call.entry, {}, call, false});
  add_fault(call);
}

void Failures::note_misfit(const mpi::Call& call, const mpi::Call& other, Clash clash) {
  for (const SiteId site : {call.site, no_site})
    misfits_[{wording_.trace.owner_of(call.thread), site}] = {other, clash};
}

const mpi::Call* Failures::refusal_of(ProcessId process, CommId comm, uint64_t operation) const {
  const auto found = refusals_.find({process, comm});
  return found != refusals_.end() && found->second.first == operation ? &found->second.second
                                                                      : nullptr;
}

void Failures::add_fault(const mpi::DescribedCall& call) {
  const auto fault = find_fault(wording_, call, false);
  if (!fault) return;
  const std::optional<mpi::Call> begun =
      fault->kind == ProblemKind::outside_epoch ? call.arguments.unfinished : std::nullopt;
  Problems::Case found{fault->kind, fault->is_error, {call.call}};
  if (begun) found.calls.push_back(*begun);
  found.can_stop_job = fault->is_error;
  problems_.add(found, [&words = wording_, call, fault, begun] {
    return fmt::format(
        "{}{} is wrong: {}.{}", words.by(call.call), words.arguments(call), fault->text,
        begun ? fmt::format(" Nothing has closed it after {}.", words.at(*begun)) : "");
  });
}

// A session may outlive MPI_Finalize, and its communicators with it.
std::string_view Failures::untimeliness_of(const mpi::DescribedCall& call) const {
  const ProcessId process = wording_.trace.owner_of(call.call.thread);
  const CommId comm = call.arguments.member.comm;
  if (!has_started_[process] && comm == unknown_comm && mpi::is_traffic(call.call.function) &&
      call.arguments.object)
    return "it comes before MPI_Init";
  const auto end = finalized_at_.find(process);
  const bool is_late =
      end != finalized_at_.end() && end->second <= call.call.entry && !has_sessions_;
  return is_late ? "it comes after MPI_Finalize" : "";
}

Failures::Reason Failures::reason_for(const mpi::DescribedCall& call, event::Death cause) const {
  const ProcessId process = wording_.trace.owner_of(call.call.thread);
  const mpi::ErrorSpec* error = mpi::find_error(cause.error_class);
  if (const std::string_view when = untimeliness_of(call); !when.empty())
    return {std::string(when), std::nullopt, true};
  if (const auto fault = find_fault(wording_, call, false); fault && fault->is_error)
    return {fault->text, std::nullopt, true};
  auto misfit = misfits_.find({process, call.call.site});
  if (misfit == misfits_.end() &&
      (has_class(error, "MPI_ERR_TRUNCATE") || has_class(error, "MPI_ERR_IN_STATUS")))
    misfit = misfits_.find({process, no_site});
  if (misfit != misfits_.end() && (error == nullptr || mpi::arises_under_way(error)))
    return {"", misfit->second, true};
  const bool is_programs = error != nullptr && error->culprit == mpi::Culprit::program;
  if (const auto fault = find_fault(wording_, call, true);
      fault && (is_programs || error == nullptr))
    return {fault->text, std::nullopt, is_programs};
  if (error != nullptr) return {std::string(error->meaning), std::nullopt, is_programs};
  const bool is_of_memory = cause.signal == SIGSEGV || cause.signal == SIGBUS;
  return {is_of_memory ? "most likely a pointer or a handle is invalid, or a buffer is too small"
                       : ""};
}

std::string Failures::tell(const Reason& reason) const {
  if (!reason.partner) return reason.text.empty() ? "" : ": " + reason.text;
  const std::string other = wording_.by(reason.partner->call);
  if (reason.partner->clash == Clash::counts) return ": its counts differ from those of " + other;
  if (reason.partner->clash == Clash::order)
    return fmt::format(": it meets {}, which differs in its function or root", other);
  return fmt::format(": the message of {} was truncated, being longer than the receive", other);
}

// Whether a program has looked at an error shows only if it asks MPI about it.
void Failures::add_returned(const Returned& returned, bool is_last_deed) {
  const mpi::DescribedCall& call = returned.call;
  const uint32_t number = call.arguments.error_class.value_or(0);
  const Reason reason = reason_for(call, {0, number});
  const bool is_error = is_last_deed || (reason.is_programs && !returned.is_noticed);
  Problems::Case found{ProblemKind::failed_call, is_error, {call.call}, {}, uint64_t{number} << 8};
  if (reason.partner) found.calls.push_back(reason.partner->call);
  found.can_stop_job = is_error;
  problems_.add(found, [this, call, reason, number, is_last_deed, is_error] {
    const mpi::ErrorSpec* error = mpi::find_error(number);
    return fmt::format("rank {} got {} from {}{}{}. {}", wording_.rank_of(call.call),
                       error != nullptr ? fmt::format("the error {}", error->name) : "an error",
                       wording_.at(call.call), wording_.arguments(call), tell(reason),
                       is_last_deed ? "It got no further than a few more calls."
                       : is_error   ? "It went on, with no sign of having noticed."
                                    : "It went on, and may have handled that.");
  });
}

// Once one process is dead, others can fail for that alone.
void Failures::add_deaths() {
  std::vector<const Death*> in_order;
  for (const auto& [process, death] : deaths_) in_order.push_back(&death);
  std::ranges::stable_sort(
      in_order, {}, [](const Death* death) { return std::pair(!death->is_recorded, death->time); });
  for (const Death* death : in_order) {
    if (!death->call) continue;
    const mpi::DescribedCall& call = *death->call;
    const Death& first = *in_order[0];
    const Reason reason = reason_for(call, death->cause);
    const bool is_alike = first.call && first.call->call.site == call.call.site &&
                          first.call->call.function == call.call.function;
    if (!is_alike && !reason.is_programs) continue;
    Problems::Case found{ProblemKind::failed_call, true, {call.call}, {}, 1};
    if (reason.partner) found.calls.push_back(reason.partner->call);
    problems_.add(found, [this, death, &call, reason, is_first = death == &first] {
      const mpi::ErrorSpec* error = mpi::find_error(death->cause.error_class);
      const std::string deed = death->cause.signal != 0
                                   ? "crashed with " + signal_name(death->cause.signal) + " in"
                               : !death->is_recorded ? "never returned from"
                               : is_first            ? "ended the job in"
                                                     : "also failed in";
      return fmt::format("rank {} {} {}{}{}.{}", wording_.rank_of(call.call), deed,
                         wording_.at(call.call), wording_.arguments(call), tell(reason),
                         error != nullptr ? fmt::format(" MPI's error is {}.", error->name) : "");
    });
  }
}

void Failures::settle(int64_t frontier) {
  std::erase_if(due_errors_, [&](const Returned& returned) {
    if (returned.call.call.exit >= frontier) return false;
    add_returned(returned, false);
    return true;
  });
  std::erase_if(due_accesses_, [&](const mpi::DescribedCall& access) {
    if (access.call.exit >= frontier) return false;
    add_fault(access);
    return true;
  });
}

void Failures::finish() {
  settle(never);
  add_deaths();
  for (const std::optional<Returned>& latest : returned_) {
    if (!latest) continue;
    const ProcessId process = wording_.trace.owner_of(latest->call.call.thread);
    const Process& known = wording_.trace.processes[process];
    add_returned(*latest, known.ending == Ending::aborted || known.ending == Ending::exited_early);
  }
}

}  // namespace weft
