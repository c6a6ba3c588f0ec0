// A Dimemas trace. A rank is one of its tasks, and a thread or a task of the rank one of its
// threads.
#include <fmt/ranges.h>

#include "emulator/analysis/replay/translator.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/read/extrae/numbering.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/write/export/formats.hpp"

namespace weft {
namespace {

using replay::ActorId;
using replay::Op;

// In the order of Dimemas's ids.
constexpr std::array<std::string_view, 16> dimemas_operations = {
    "Barrier",        "Bcast",
    "Gather",         "Gatherv",
    "Scatter",        "Scatterv",
    "Allgather",      "Allgatherv",
    "Alltoall",       "Alltoallv",
    "Reduce",         "Allreduce",
    "Reduce_scatter", "Reduce_scatter_block",
    "Scan",           "Alltoallw"};

class DimemasWriter {
 public:
  DimemasWriter(const mpi::Run& run, const replay::Program& program, const fs::path& path)
      : run_(run),
        program_(program),
        file_(path, OutputFile::Access::random),
        actors_(run.trace.rank_count),
        places_(program.ops.size()) {
    const size_t threads = run.trace.threads.size();
    for (ActorId actor = 0; actor < program.ops.size(); ++actor) {
      const int32_t rank = run.trace.rank_of(
          actor < threads ? ThreadId{actor} : program.tasks[actor - threads].thread);
      if (rank < 0 || program.ops[actor].empty()) continue;
      places_[actor] = {rank, actors_[rank].size()};
      actors_[rank].push_back(actor);
      for (const Op& op : program.ops[actor]) {
        if (op.kind == Op::Kind::arrive || op.kind == Op::Kind::pass)
          gates_[op.id][op.kind == Op::Kind::pass ? 1 : 0].push_back(actor);
        if (op.kind == Op::Kind::join && op.is_root) rooted_.insert({op.comm, op.id});
        if (op.kind == Op::Kind::joined && !op.waits && op.tag != mpi::null_peer)
          left_out_.insert({op.comm, op.id});
        has_locks = has_locks || op.kind == Op::Kind::lock;
      }
    }
    if (std::ranges::any_of(actors_, &std::vector<ActorId>::empty))
      throw Refusal("Dimemas needs every rank, and {} lacks some", run.trace.folder.string());
  }

  void write() {
    const auto& communicators = run_.definitions.communicators.all;
    std::vector<size_t> counts;
    for (const auto& actors : actors_) counts.push_back(actors.size());
    const auto header = [&](uint64_t offset) {
      return fmt::format("#DIMEMAS:\"weft\":1,{:020}:{}({}),{}\n", offset, counts.size(),
                         fmt::join(counts, ","), communicators.size());
    };
    file_.append(header(0));
    for (const CommId id : communicators.ids()) {
      std::vector<int32_t> ranks;
      for (const ProcessId process : communicators[id].members) {
        if (process != no_process) ranks.push_back(run_.trace.processes[process].world_rank);
      }
      file_.append(fmt::format("d:1:{}:{}:{}\n", id + 1, ranks.size(), fmt::join(ranks, ":")));
    }
    std::string offsets;
    for (size_t rank = 0; rank < actors_.size(); ++rank) {
      offsets += fmt::format("s:{}", rank);
      for (const ActorId actor : actors_[rank]) {
        offsets += fmt::format(":{}", file_.size());
        actor_ = actor;
        add(1, "0.000000000");
        // As in a replay, the time runs from MPI_Init to MPI_Finalize.
        std::span<const Op> ops = program_.ops[actor];
        ops = {ops.begin(), std::ranges::find(ops, Op::Kind::stop, &Op::kind)};
        if (actor == actors_[rank][0] && run_.trace.has_mpi())
          ops = {std::ranges::find(ops, Op::Kind::compute, &Op::kind), ops.end()};
        for (const Op& op : ops) write(op);
      }
      offsets += "\n";
    }
    file_.write_at(0, header(file_.size()));
    file_.append(offsets);
    file_.commit();
  }

  bool has_locks = false;

 private:
  void add(int record, const std::string& fields) {
    file_.append(fmt::format("{}:{}:{}:{}\n", record, places_[actor_].first, places_[actor_].second,
                             fields));
  }

  // Dimemas pairs messages by tag and communicator, so each has a communicator number of its own,
  // as prv2dim gives them. A dependence is an empty message between threads.
  void write(const Op& op) {
    constexpr int burst = 1, send = 2, receive = 3, event = 20;
    constexpr int immediate_receive = 1, wait = 2, rendezvous = 1, immediate_send = 2;
    const auto envelope = [&] {
      return fmt::format("{}:-1:{}:{}:{}", run_.trace.rank_of(ThreadId{op.peer}), op.amount, op.tag,
                         op.id % INT32_MAX);
    };
    const auto dependence = [&](ActorId other, int kind) {
      return fmt::format("{}:{}:0:{}:0:{}", places_[other].first, places_[other].second, op.id,
                         kind);
    };
    switch (op.kind) {
      case Op::Kind::compute:
      case Op::Kind::fixed:
        return add(burst,
                   fmt::format("{}.{:09}", op.amount / 1'000'000'000, op.amount % 1'000'000'000));
      case Op::Kind::mark:
        if (op.call.function != mpi::Function::none)
          add(event,
              fmt::format("{}:{}", extrae::type_of(mpi::spec_of(op.call.function)),
                          static_cast<replay::Mark::Kind>(op.id & 3) == replay::Mark::Kind::entry
                              ? extrae::value_of(op.call.function)
                              : 0));
        return;
      case Op::Kind::send:
        return add(send,
                   fmt::format("{}:{}", envelope(),
                               mpi::semantics_of(op.call.function).returns_at_once ||
                                       mpi::base_name(op.call.function).starts_with("Sendrecv")
                                   ? immediate_send
                               : op.mode == mpi::SendMode::synchronous ? rendezvous
                                                                       : 0));
      case Op::Kind::post:
      case Op::Kind::received:
        if (!op.waits) return;
        return add(receive, fmt::format("{}:{}", envelope(),
                                        op.kind == Op::Kind::post ? immediate_receive : wait));
      case Op::Kind::join:
      case Op::Kind::joined:
        return write_collective(op);
      case Op::Kind::arrive:
      case Op::Kind::pass:
        for (const ActorId other : gates_[op.id][op.kind == Op::Kind::arrive ? 1 : 0]) {
          if (other != actor_)
            op.kind == Op::Kind::arrive ? add(send, dependence(other, immediate_send))
                                        : add(receive, dependence(other, 0));
        }
        return;
      default:
        return;
    }
  }

  // What Dimemas has no id for, or cannot find the root of, is a barrier.
  void write_collective(const Op& op) {
    const mpi::Semantics& semantics = mpi::semantics_of(op.call.function);
    if ((op.kind == Op::Kind::joined && !semantics.returns_at_once) ||
        left_out_.contains({op.comm, op.id}))
      return;
    const bool has_root =
        semantics.flow == mpi::Flow::from_root || semantics.flow == mpi::Flow::to_root;
    const size_t id = has_root && !rooted_.contains({op.comm, op.id})
                          ? 0
                          : (std::ranges::find(dimemas_operations, semantics.operation) -
                             dimemas_operations.begin()) %
                                dimemas_operations.size();
    const bool sends = !has_root || op.is_root == (semantics.flow == mpi::Flow::from_root);
    add(10, fmt::format("{}:{}:{}:0:{}:{}:{}", id, op.comm + 1, id != 0 && op.is_root ? 1 : 0,
                        sends ? op.amount : 0, sends && has_root ? 0 : op.amount,
                        !semantics.returns_at_once  ? 1
                        : op.kind == Op::Kind::join ? 0
                                                    : 2));
  }

  const mpi::Run& run_;
  const replay::Program& program_;
  OutputFile file_;
  std::vector<std::vector<ActorId>> actors_;        // By rank.
  std::vector<std::pair<int32_t, size_t>> places_;  // Task and thread, by actor.
  absl::flat_hash_map<uint64_t, std::array<std::vector<ActorId>, 2>>
      gates_;  // Who arrives, and who passes.
  std::set<std::pair<CommId, uint64_t>> rooted_;
  std::set<std::pair<CommId, uint64_t>> left_out_;  // Their waiting is in a burst, or unknown.
  ActorId actor_ = 0;
};

}  // namespace

void export_dimemas(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  replay::Program program;
  replay::TaskGraph graph(run.trace, program, false);
  Outline outline(run.trace);
  replay::Translator translator(
      run, outline,
      {.take = [&](ActorId actor, const Op& op) { program.ops[actor].push_back(op); },
       .tasks = &graph,
       .has_marks = true});
  Pass{}.run(run, outline, {&translator}, anomalies);
  DimemasWriter writer(run, program, path);
  writer.write();
  if (writer.has_locks)
    anomalies.add(Anomaly::export_differs,
                  "Dimemas has no mutual exclusion, so critical sections and commutative "
                  "updates overlap there");
}

}  // namespace weft
