#include "emulator/analysis/check/verdict.hpp"

#include "emulator/analysis/check/leftovers.hpp"
#include "emulator/analysis/check/thread_levels.hpp"
#include "emulator/analysis/check/unbuffered_replay.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// Inspect's pass, with the checks that only this command has.
class Checker : public Instant {
 public:
  using Instant::Instant;

  Verdict check(const Anomalies& anomalies, Snapshot& snapshot) {
    follow(std::nullopt);
    snapshot = take_snapshot(*this, false, anomalies);
    replay_.finish();
    leftovers_.finish(*this);
    Verdict verdict{.trace = snapshot.trace, .run = snapshot.run, .complete = snapshot.complete};
    verdict.lacks_calls =
        anomalies.has_loss() || has_unrecorded_messages_ || has_receives_without_sends() ||
        std::ranges::count(run.trace.processes, Ending::unrecorded, &Process::ending) > 0;
    if (verdict.lacks_calls) problems.doubt_all_but_failures();
    verdict.problems = problems.list(Problems::Audience::check);
    verdict.errors =
        static_cast<int32_t>(std::ranges::count(verdict.problems, "error", &Problem::severity));
    add_findings(snapshot, verdict);
    return verdict;
  }

 private:
  // The streams of a job that runs are read at different times.
  bool has_receives_without_sends() const {
    return !is_live && std::ranges::any_of(pending.halves, [&](const mpi::PendingHalf& half) {
      return !half.is_send && half.half.completed.function != mpi::Function::none &&
             partner_of(half.serial) == nullptr &&
             wording.communicators.process_in(half.envelope.comm, half.envelope.source) !=
                 no_process;
    });
  }

  void add_findings(const Snapshot& snapshot, Verdict& verdict) const {
    const auto warnings = verdict.problems.size() - verdict.errors;
    verdict.findings.push_back(
        fmt::format("{} and {} in {} of {}.",
                    verdict.errors == 0 ? "No error" : counted(verdict.errors, "error"),
                    warnings == 0 ? "no warning" : counted(warnings, "warning"),
                    counted(calls_, "MPI call"), counted(snapshot.ranks.size(), "rank")));
    const auto add_if = [&](bool holds, const std::string& text) {
      if (holds) verdict.findings.push_back(text);
    };
    add_if(!run.trace.has_ended_in_order(),
           fmt::format("The run {}, so only its first {} are checked. `weft inspect` shows where "
                       "each rank stands.",
                       is_live ? "is still going" : "did not finish", duration_text(time)));
    add_if(run.trace.kept_from > 0,
           fmt::format("--keep has dropped calls before {}. Their errors, and leaks of the handles "
                       "that they made, are not found.",
                       duration_text(run.trace.kept_from)));
    add_if(verdict.lacks_calls,
           "The trace lacks some of the run's calls. So errors may be missing, and a problem that "
           "those calls could explain is only a warning.");
    add_if(!run.trace.importer.empty(),
           "An OTF2 archive shows the order of messages and collectives. Their data, the ends of "
           "requests and epochs, and leaks go unchecked.");
    add_if(!model.has_all_arguments() && run.trace.importer.empty(),
           "The trace is of an older weft. It does not show the data and operators of collectives, "
           "the signatures of structs, or leaks.");
    add_if(unknown_calls_ > 0,
           fmt::format("{} on communicators that weft did not see made went unchecked.",
                       counted(unknown_calls_, "call")));
    add_if(
        replay_.given_up() > 0,
        fmt::format(
            "The replay without buffering passed over {} whose partners came much later, or never.",
            counted(replay_.given_up(), "wait")));
  }

  void call_begins(mpi::Call& call) override {
    Instant::call_begins(call);
    threads_.begin(call);
  }
  void described(const mpi::DescribedCall& call) override {
    Instant::described(call);
    threads_.end(call.call);
    // A checkpoint also carries freed handles that others were made of.
    if (model.is_before_checkpoint(call.call.thread) &&
        call.call.function != mpi::Function::MPI_Finalize_)
      return replay_.catch_up();
    leftovers_.take(call);
    calls_ += mpi::spec_of(call.call.function).kind != mpi::Kind::poll ||
                      Instant::threads[call.call.thread].failed_polls == 0
                  ? 1
                  : 0;
    const mpi::Arguments& given = call.arguments;
    if (given.object == mpi::Object::communicator && given.member.comm == unknown_comm &&
        !given.error_class && !given.freed)
      ++unknown_calls_;
    replay_.catch_up();
  }
  void starts_mpi(ThreadId thread, mpi::ThreadLevel level) override {
    threads_.start(thread, level);
  }

  mpi::Token send_begins(const mpi::Call& call, int64_t /*time*/) override {
    return replay_.begin(call);
  }
  mpi::Token receive_begins(const mpi::Call& call, int64_t /*time*/) override {
    return replay_.begin(call);
  }
  mpi::Token collective_begins(const mpi::Call& call, int64_t /*time*/) override {
    return replay_.begin(call);
  }
  void send_ends(mpi::Token token, const mpi::Call* call) override {
    // A checkpoint does not keep the mode of a send that has ended.
    const bool is_carried = call != nullptr && model.is_before_checkpoint(call->thread);
    replay_.end_send(token, is_carried ? nullptr : call);
  }
  mpi::Token receive_ends(const mpi::Call& call) override { return replay_.end_receive(call); }
  mpi::Token collective_ends(mpi::Token token, uint64_t /*start*/,
                             const mpi::Participant& member) override {
    return replay_.end_collective(token, member.completed);
  }
  void probed(const mpi::Call& call, const mpi::Envelope& envelope) override {
    replay_.probe(call, envelope);
  }
  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override {
    Instant::message(envelope, send, receive);
    replay_.pair(envelope, send, receive);
  }
  void operation(const mpi::Operation& operation) override { replay_.gather(operation); }
  void unmatched(const mpi::Envelope& /*envelope*/, const mpi::Half& half, bool is_send,
                 mpi::Mismatch why) override {
    has_unrecorded_messages_ = has_unrecorded_messages_ || why == mpi::Mismatch::size_differs;
    replay_.leave_unpaired(half, is_send);
  }
  void completes_handle(const mpi::Call& call, mpi::Token send, uint64_t handle,
                        bool is_shared) override {
    replay_.complete_handle(call, send, handle, is_shared);
  }
  void cancels(mpi::Token token) override { replay_.cancel(token); }
  void dropped(mpi::Token token) override { replay_.drop(token); }
  void gives_signal(const mpi::Call& call, const mpi::Signal& signal) override {
    replay_.give(call, signal);
  }
  void needs_signal(const mpi::Call& call, const mpi::Signal& signal) override {
    replay_.need(call, signal);
  }

  UnbufferedReplay replay_{wording, problems};
  Leftovers leftovers_{wording, problems};
  ThreadLevels threads_{wording, problems};
  uint64_t calls_ = 0, unknown_calls_ = 0;
  bool has_unrecorded_messages_ = false;
};

}  // namespace

bool can_check(const Trace& trace) {
  return trace.has_messages() && (trace.importer.empty() || trace.importer == "OTF2");
}

Verdict check_run(const mpi::Run& run, Anomalies& anomalies, Snapshot* end) {
  const Trace& trace = run.trace;
  if (!trace.has_mpi()) throw Refusal("{} holds no MPI calls to check", trace.folder.string());
  if (!can_check(trace))
    throw Refusal(
        "{} is neither weft's own trace nor an OTF2 archive, so it lacks the arguments that a "
        "check needs",
        trace.folder.string());
  Snapshot unwanted;
  return Checker(run, anomalies).check(anomalies, end != nullptr ? *end : unwanted);
}

}  // namespace weft
