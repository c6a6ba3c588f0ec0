#include "emulator/timeline/steps.hpp"

#include "emulator/clocks/alignment.hpp"
#include "emulator/timeline/mark_steps.hpp"
#include "emulator/timeline/partners.hpp"
#include "emulator/timeline/read_ahead.hpp"
#include "emulator/timeline/ties.hpp"

namespace weft {
namespace {

using Kind = Step::Kind;
using mpi::Call;
using mpi::no_token;
using mpi::Token;

int64_t known(int64_t bytes) { return std::max<int64_t>(bytes, 0); }

Step step_of(Kind kind, const Call& call, int64_t time) {
  return {kind, call.visibility, call.function, call.thread, time, call.site};
}

}  // namespace

class Steps::Builder : public mpi::Listener {
 public:
  Builder(const mpi::Run& run, Anomalies& anomalies, int64_t poll_gap)
      : rounds(run.trace, Rounds::Unit::process, anomalies,
               {.poll_gap = poll_gap, .counts_polls_by_site = true}),
        model(run.trace, run.definitions, *this, anomalies),
        marks(run, anomalies, queue_),
        trace_(run.trace),
        communicators_(run.definitions.communicators),
        anomalies_(anomalies),
        poll_gap_(poll_gap),
        rows_(run.trace.threads.size()),
        queue_(run.trace),
        partners_(*run.trace.workers) {}

  // Returns the batch's frontier, or nothing at the end.
  std::optional<int64_t> fill_batch(std::vector<Step>& batch) {
    std::optional<int64_t> frontier;
    while (!(frontier = queue_.take(batch)) && !rounds.has_ended()) advance();
    if (frontier && !trace_.workers->is_alone())
      std::ranges::for_each(batch, [&](Step& step) { renumber(step); });
    return frontier;
  }

  Rounds rounds;
  mpi::Model model;
  MarkSteps marks;
  int64_t now = 0;
  int extra_frames = 0;

 private:
  struct Row {
    int64_t flush_begin = 0;
    // Of the calls whose times are exact.
    uint32_t depth = 0;
    int64_t last_exit = 0;
    Arrival arrival;
    // The loop of failed polls that the thread may be in.
    Token last_poll = no_token;
    int64_t loop_begin = -1, loop_end = 0;
    uint64_t failed_polls = 0;
    absl::InlinedVector<SiteId, 2> loop_sites;
    bool has_failed_polls = false;  // The current call.
  };

  void advance() {
    rounds.run([&](const Merge& merge) {
      const Event& event = merge.event();
      now = event.time;
      thread_ = merge.thread();
      const EventSpec& spec = catalog_.find(event.code);
      if (spec.model == ModelId::user || spec.model == ModelId::openmp) {
        marks.apply(thread_, spec, event);
      } else {
        model.apply(thread_, event);
      }
    });
    Frontier frontier = rounds.frontier();
    now = frontier.latest;
    model.settle(frontier.time);
    marks.agree_on_names();
    take_partners();
    // What never ends has its steps at the last instant.
    if (rounds.has_ended()) frontier.time = now;
    queue_.seal(frontier);
    if (rounds.has_ended()) finish();
  }

  void finish() {
    if (rounds.frontier().events == 0) throw Refusal("{} holds no events", trace_.folder.string());
    model.finish();
    take_partners();
    queue_.seal(rounds.frontier());
    const uint64_t early = trace_.workers->sum(early_arrivals_);
    if (early > 0 && trace_.workers->is_first()) {
      anomalies_.add(
          mpi::cause_of_early_arrivals(trace_),
          fmt::format(
              "{} of the messages arrive before they are sent, so waits for them are too short",
              early));
    }
  }

  void renumber(Step& step) const {
    step.site = model.sites().numbers.common(step.site);
    if (step.kind == Kind::leave) step.id = model.files().common(step.id);
    if (MarkSteps::has_name(step.kind)) step.id = marks.names.common(step.id);
  }

  void push(Kind kind, uint32_t thread, uint64_t id = 0) {
    queue_.push({.kind = kind, .thread = thread, .time = now, .id = id});
  }

  void thread_begins(uint32_t thread, int64_t time) override {
    if (rows_[thread].last_exit == 0) rows_[thread].last_exit = time;
    push(Kind::thread_begins, thread);
  }
  void thread_ends(uint32_t thread, int64_t /*time*/) override {
    end_poll(rows_[thread], false);
    push(Kind::thread_ends, thread);
  }
  void recording(uint32_t process, int64_t /*time*/, bool is_on) override {
    for (const uint32_t thread : trace_.threads_of(process))
      push(Kind::recording, thread, is_on ? 1 : 0);
  }
  void flush(uint32_t thread, int64_t time, bool begins) override {
    const int64_t began = std::exchange(rows_[thread].flush_begin, time);
    if (!begins)
      queue_.push({.kind = Kind::flush, .thread = thread, .time = time, .duration = time - began});
  }

  void caller(const Call& /*call*/, int64_t /*time*/, int level, SiteId /*site*/) override {
    extra_frames = std::max(extra_frames, level - 1);
  }

  void end_poll(Row& row, bool goes_on) {
    if (row.last_poll != no_token)
      queue_.close(std::exchange(row.last_poll, no_token),
                   [&](Step& step) { step.keeps_polling = goes_on; });
    if (goes_on) return;
    row.loop_begin = -1;
    row.failed_polls = 0;
    row.loop_sites.clear();
  }

  // An interrupt or a lost CPU breaks a run of polls, but not the loop: a gap after a spin counts
  // as polling if it ends at a poll of that spin.
  void call_begins(Call& call) override {
    Row& row = rows_[call.thread];
    bool keeps_polling = false;
    if (row.last_poll != no_token) {
      constexpr uint64_t shortest_spin = 8;
      constexpr int64_t time_slice = 20'000'000;
      const int64_t gap = call.entry - row.loop_end;
      const bool resumes = row.failed_polls >= shortest_spin &&
                           gap <= std::min(row.loop_end - row.loop_begin, time_slice) &&
                           std::ranges::count(row.loop_sites, call.site) > 0;
      keeps_polling =
          mpi::spec_of(call.function).kind == mpi::Kind::poll && (gap <= poll_gap_ || resumes);
      end_poll(row, keeps_polling);
    }
    if (call.visibility != mpi::Visibility::paused) {
      if (row.depth++ == 0 && !keeps_polling)
        row.arrival = {call.entry, call.thread, static_cast<float>(call.entry - row.last_exit)};
      call.arrival = row.arrival.time;
      call.computed_for = row.arrival.computed_for;
    }
    queue_.push(step_of(Kind::enter, call, call.entry));
  }

  void failed_polls(const Call& call, int64_t time, const mpi::Polls& polls) override {
    Row& row = rows_[call.thread];
    row.has_failed_polls = true;
    row.failed_polls += polls.count;
    if (std::ranges::count(row.loop_sites, polls.site) == 0) row.loop_sites.push_back(polls.site);
    queue_.push({.kind = Kind::polls,
                 .function = polls.function,
                 .thread = call.thread,
                 .time = time,
                 .site = polls.site,
                 .count = static_cast<int64_t>(polls.count),
                 .duration = polls.nanoseconds});
  }

  void call_settled(const Call& call, const mpi::Details& details) override {
    Step step = step_of(Kind::leave, call, now);
    step.is_unfinished = call.exit == never;
    step.comm = details.comm;
    step.id = details.file;
    step.bytes = known(details.sent);
    step.bytes_in = known(details.received);
    Row& row = rows_[call.thread];
    if (call.visibility != mpi::Visibility::paused && --row.depth == 0) row.last_exit = now;
    if (!std::exchange(row.has_failed_polls, false)) {
      end_poll(row, false);
      return queue_.push(step);
    }
    if (row.loop_begin < 0) row.loop_begin = call.entry;
    row.loop_end = now;
    row.last_poll = queue_.open(step);
  }

  // Each of these is nothing until it is known to have happened.
  Token reserve(const Call& call) { return queue_.open(step_of(Kind::nothing, call, now)); }
  Token send_begins(const Call& call, int64_t /*time*/) override { return reserve(call); }
  Token receive_begins(const Call& call, int64_t /*time*/) override { return reserve(call); }
  Token receive_ends(const Call& call) override { return reserve(call); }
  Token collective_begins(const Call& call, int64_t /*time*/) override { return reserve(call); }
  void probed(const Call& call, const mpi::Envelope& envelope) override {
    // Only the first probe of a message can have waited for it.
    const auto [probe, is_new] = probes_.try_emplace(envelope);
    if (is_new) probe->second = {reserve(call), call.entry};
  }
  void dropped(Token token) override {
    if (token != no_token) queue_.close(token, [](Step&) {});
  }

  void send_ends(Token token, const Call* call) override {
    Step step = call != nullptr ? step_of(Kind::sent, *call, now)
                                : Step{.kind = Kind::sent, .thread = thread_, .time = now};
    step.id = token + 1;
    step.is_detached = call == nullptr;
    queue_.push(step);
  }

  void fill(Token token, Kind kind, const mpi::Envelope& envelope, uint64_t id, uint32_t peer,
            int64_t bytes, auto more) {
    if (token == no_token) return;
    queue_.close(token, [&](Step& step) {
      step.kind = kind;
      step.comm = envelope.comm;
      step.tag = envelope.tag;
      step.id = id;
      step.peer = peer;
      step.bytes = known(bytes);
      more(step);
    });
  }

  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override {
    const uint64_t id = send.token + 1;
    const int64_t bytes = send.bytes >= 0 ? send.bytes : receive.bytes;
    const auto is_paused = [](const Call& call) {
      return call.visibility == mpi::Visibility::paused;
    };
    if (trace_.owns(send.posted.thread)) {
      fill(send.token, Kind::send, envelope, id, receive.completed.thread, bytes, [&](Step& step) {
        step.mode = send.mode;
        step.completion_entry = receive.completed.entry;
        step.is_paused =
            is_paused(send.posted) && is_paused(receive.posted) && is_paused(receive.completed);
        step.start = Arrival::of(receive.posted);
        step.back = Arrival::of(receive.completed);
      });
    }
    if (!trace_.owns(receive.completed.thread)) return;
    if (!is_paused(receive.completed) && receive.completed.exit < send.posted.entry)
      ++early_arrivals_;
    const auto fill_receiver = [&](Token token, Kind kind) {
      fill(token, kind, envelope, id, send.posted.thread, bytes, [&](Step& step) {
        step.mode = send.mode;
        if (send.posted.entry <= step.time) step.start = Arrival::of(send.posted);
        if (send.completed.exit <= step.time) step.back = Arrival::of(send.completed);
      });
    };
    fill_receiver(receive.post_token, Kind::post);
    fill_receiver(receive.token, Kind::received);
    if (probes_.empty()) return;
    const auto probe = probes_.find(envelope);
    if (probe == probes_.end() || probe->second.entry > receive.posted.entry) return;
    fill_receiver(probe->second.token, Kind::probed);
    probes_.erase(probe);
  }

  void unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                 mpi::Mismatch /*why*/) override {
    const uint32_t process =
        communicators_.process_in(envelope.comm, is_send ? envelope.destination : envelope.source);
    const uint32_t peer =
        process != mpi::unknown_process ? trace_.threads_of(process)[0] : Step::no_thread;
    const auto fill_alone = [&](Token token, Kind kind) {
      fill(token, kind, envelope, 0, peer, half.bytes, [](Step&) {});
    };
    fill_alone(half.post_token, Kind::post);
    fill_alone(half.token, is_send ? Kind::send : Kind::received);
  }

  Token collective_ends(Token token, uint64_t start, const mpi::Participant& member) override {
    const mpi::Details& details = member.details;
    const auto describe = [&](Step& step, Kind kind) {
      step.kind = kind;
      step.function = member.posted.function;
      step.comm = details.comm;
      step.id = start << 32 ^ details.operation;
      step.peer = details.slot;
      step.completion_entry = member.completed.entry;
      step.tag = details.root;
      step.is_root = details.is_root;
      step.bytes = known(details.sent);
      step.bytes_in = known(details.received);
    };
    if (token == no_token) return no_token;
    queue_.close(token, [&](Step& step) { describe(step, Kind::join); });
    Step step = step_of(Kind::joined, member.completed, now);
    describe(step, Kind::joined);
    return queue_.open(step);
  }

  void operation(const mpi::Operation& operation) override {
    find_partners(operation, communicators_.all[operation.comm],
                  [&](uint32_t thread, const Partners& partners) {
                    if (partners.token != no_token)
                      partners_.post(trace_.worker_of(thread), partners);
                  });
  }

  void take_partners() {
    for (const Partners& partners : partners_.deliver())
      queue_.close(partners.token, [&](Step& step) { partners.describe(step); });
  }

  struct Probe {
    Token token;
    int64_t entry;
  };

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  const mpi::Communicators& communicators_;
  Anomalies& anomalies_;
  int64_t poll_gap_;
  std::vector<Row> rows_;
  RecordQueue<Step> queue_;
  Mail<Partners> partners_;
  absl::flat_hash_map<mpi::Envelope, Probe> probes_;
  uint32_t thread_ = 0;  // Of the latest event.
  uint64_t early_arrivals_ = 0;
};

// Batches are made on another CPU while one is in use, unless that takes exchanges.
struct Steps::Pipeline {
  struct Batch {
    std::vector<Step> steps;
    int64_t frontier = 0;
    double fraction_done = 0;
  };

  Builder builder;
  SendEnds send_ends;
  Order order;
  TimeOrder time_order;
  Batch given;
  std::vector<Step> sorted;
  ReadAhead<Batch> ahead;

  Pipeline(const mpi::Run& run, Anomalies& anomalies, int64_t poll_gap, Order order)
      : builder(run, anomalies, poll_gap),
        order(order),
        ahead([this](Batch& batch) { return fill(batch); }, !run.trace.workers->is_alone() ? 0
                                                            : builder.rounds.are_large()   ? 1
                                                                                           : 4) {}

  bool fill(Batch& batch) {
    const std::optional<int64_t> frontier = builder.fill_batch(batch.steps);
    if (!frontier) return false;
    send_ends.describe(batch.steps);
    batch.frontier = *frontier;
    batch.fraction_done = builder.rounds.fraction_done();
    return true;
  }

  Builder& at_rest() {
    ahead.pause();
    return builder;
  }
};

Steps::Steps(const mpi::Run& run, Anomalies& anomalies, int64_t poll_gap, Order order)
    : pipeline_(std::make_unique<Pipeline>(run, anomalies, poll_gap, order)) {}
Steps::~Steps() = default;

bool Steps::next() {
  Pipeline& pipeline = *pipeline_;
  if (!pipeline.ahead.next(pipeline.given)) return false;
  if (pipeline.order == Order::process) return true;
  pipeline.sorted.clear();
  pipeline.time_order.visit(pipeline.given.steps,
                            [&](const Step& step) { pipeline.sorted.push_back(step); });
  order_ties(pipeline.sorted);
  return true;
}

void Steps::stop() { pipeline_->ahead.pause(); }
std::span<const Step> Steps::batch() const {
  return pipeline_->order == Order::time ? pipeline_->sorted : pipeline_->given.steps;
}
int64_t Steps::frontier() const { return pipeline_->given.frontier; }
double Steps::fraction_done() const { return pipeline_->given.fraction_done; }
const mpi::Model& Steps::model() const { return pipeline_->at_rest().model; }
const std::vector<std::string>& Steps::regions() const {
  return pipeline_->at_rest().marks.names.all();
}
int64_t Steps::duration() const { return pipeline_->at_rest().now; }
int Steps::extra_frames() const { return pipeline_->at_rest().extra_frames; }

}  // namespace weft
