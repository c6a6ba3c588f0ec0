// Follows the MPI model, and queues steps in which each message already knows its other end.
#pragma once

#include "emulator/mpi/model.hpp"
#include "emulator/order/record_queue.hpp"
#include "emulator/timeline/mark_steps.hpp"
#include "emulator/timeline/partner_calls.hpp"
#include "emulator/timeline/stays.hpp"

namespace weft {

class StepMaker final : mpi::Listener {
 public:
  StepMaker(const mpi::Run& run, const ReadOptions& options, bool is_scout, Anomalies& anomalies,
            Workers& workers);

  // The next round.
  void advance(Workers& workers);
  // From the workers' own numbers of names to the common ones.
  void renumber(Step& step) const;

  Rounds rounds;
  RecordQueue<Step> queue;
  mpi::Model model;
  MarkSteps marks;
  int64_t now = 0;
  int extra_frames = 0;  // How many callers beyond the site were recorded, at most.

 private:
  using Token = mpi::Token;
  struct Row {
    Stays stays;
    int64_t flush_begin = 0;
    Token last_poll = mpi::no_token;  // Its Leave waits to learn whether the loop goes on.
  };
  struct Probe {
    Token token;
    int64_t entry;
  };
  struct Filling {
    Token token;
    Step::What what;
  };

  void thread_begins(ThreadId thread, int64_t time) override;
  void thread_ends(ThreadId thread, int64_t time) override;
  void recording(ProcessId process, int64_t time, bool is_on) override;
  void flush(ThreadId thread, int64_t time, bool begins) override;
  void sample(ThreadId thread, int64_t time, const event::Sample& sample) override;
  void caller(const mpi::Call& call, int64_t time, int level, SiteId site) override;
  void call_begins(mpi::Call& call) override;
  void failed_polls(const mpi::Call& call, int64_t time, const mpi::Polls& polls) override;
  void call_settled(const mpi::Call& call, const mpi::Details& details) override;
  void probed(const mpi::Call& call, const mpi::Envelope& envelope) override;
  Token send_begins(const mpi::Call& call, int64_t /*time*/) override { return reserve(call); }
  Token receive_begins(const mpi::Call& call, int64_t /*time*/) override { return reserve(call); }
  Token receive_ends(const mpi::Call& call) override { return reserve(call); }
  Token collective_begins(const mpi::Call& call, int64_t /*time*/) override {
    return reserve(call);
  }
  void dropped(Token token) override { fill(token, step::Nothing{}); }
  void send_ends(Token token, const mpi::Call* call) override;
  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override;
  void unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                 mpi::Mismatch why) override;
  Token collective_ends(Token token, uint64_t start, const mpi::Participant& member) override;
  void operation(const mpi::Operation& operation) override;
  void gives_signal(const mpi::Call& call, const mpi::Signal& signal) override;
  void needs_signal(const mpi::Call& call, const mpi::Signal& signal) override {
    partners_.need(call, signal);
  }
  void begins_release(const mpi::Call& call, const mpi::Access& access) override {
    partners_.begin_release(call, access);
  }
  void accesses(const mpi::Call& call, const mpi::Access& access) override {
    partners_.access(call, access);
  }
  void waits_for_cpu(ThreadId thread, int64_t time, int64_t length) override {
    queue.push(thread, time, step::NoCpu{length});
  }
  void file_call_begins(ThreadId thread, int64_t time, const event::FileCall& call) override;
  void file_call_ends(ThreadId thread, int64_t time, const event::FileCallEnds& calls) override {
    queue.push(thread, time, calls);
  }

  Token reserve(const mpi::Call& call) { return queue.open(call.thread, now); }
  void fill(Token token, const auto& what) {
    if (token != mpi::no_token)
      queue.close(token, [&](Step& step) { std::construct_at(&step.what, what); });
  }
  // For a thread of any worker.
  void fill(ThreadId thread, Token token, const auto& what);
  bool take_mark(const EventSpec& spec, const Event& event);
  void take_fillings(Workers& workers);
  void end_poll(Row& row, bool goes_on);
  Transfer transfer_of(const Message& message, Transfer::Side side, const mpi::Half& own,
                       const mpi::Half& other, bool needs_progress) const;
  void finish(Workers& workers);

  const Catalog& catalog_ = Catalog::get();
  const mpi::Run& run_;
  const Share& share_;
  Anomalies& anomalies_;
  PartnerCalls partners_;
  Table<ThreadId, Row> rows_;
  Mail<Filling> fillings_;
  absl::flat_hash_map<mpi::Envelope, Probe> probes_;
  ThreadId thread_{};  // Of the latest event.
  uint64_t early_arrivals_ = 0;
};

}  // namespace weft
