// A Dimemas trace. A rank is one of its tasks, and a thread or a task of the rank one of its
// threads.
#include <absl/container/btree_set.h>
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

bool has_root(const Op& op) {
  const mpi::Flow flow = mpi::semantics_of(op.call.function).flow;
  return flow == mpi::Flow::from_root || flow == mpi::Flow::to_root;
}

class DimemasWriter {
 public:
  DimemasWriter(const mpi::Run& run, const fs::path& path)
      : program(run.trace.threads.size()),
        run_(run),
        file_(path, OutputFile::Access::random),
        actors_(run.trace.rank_count) {}

  // In the order of the trace, in which few operations are open at a time.
  void take(ActorId actor, Op op) {
    if (op.kind == Op::Kind::mark) op.amount = 0;  // The time is not written, and would take room.
    program.add(actor, op);
    const Operation operation{op.comm, op.id};
    if (op.kind == Op::Kind::joined && !op.waits && op.tag != mpi::null_peer)
      left_out_.insert(operation);
    if (op.kind != Op::Kind::join || !has_root(op)) return;
    Joins& joins = unfinished_[operation];
    joins.has_root = joins.has_root || op.is_root;
    if (++joins.count == run_.definitions.communicators.groups_of(op.comm).members.size() &&
        joins.has_root)
      unfinished_.erase(operation);
  }

  void write() {
    program.flush();
    place_actors();
    const mpi::Communicators& communicators = run_.definitions.communicators;
    std::vector<size_t> counts;
    for (const auto& actors : actors_) counts.push_back(actors.size());
    const auto header = [&](uint64_t offset) {
      return fmt::format("#DIMEMAS:\"weft_run_{}\":1,{:020}:{}({}),{}\n", run_.trace.id, offset,
                         counts.size(), fmt::join(counts, ","), communicators.all.size());
    };
    file_.append(header(0));
    for (const CommId id : communicators.all.ids()) {
      std::vector<int32_t> ranks;
      for (const ProcessId process : communicators.groups_of(id).members) {
        if (process != no_process) ranks.push_back(run_.trace.processes[process].world_rank);
      }
      file_.append(fmt::format("d:1:{}:{}:{}\n", id + 1, ranks.size(), fmt::join(ranks, ":")));
    }
    SpilledArray<uint64_t> offsets;
    for (const std::vector<ActorId>& actors : actors_) {
      for (const ActorId actor : actors) {
        offsets.push_back(file_.size());
        write_actor(actor);
      }
    }
    file_.write_at(0, header(file_.size()));
    for (size_t rank = 0, next = 0; rank < counts.size(); ++rank) {
      file_.append(fmt::format("s:{}", rank));
      for (size_t i = 0; i < counts[rank]; ++i) file_.append(fmt::format(":{}", offsets[next++]));
      file_.append("\n");
    }
    file_.commit();
  }

  replay::Program program;
  bool has_locks = false;

 private:
  using Operation = std::pair<CommId, uint64_t>;
  struct Joins {
    size_t count = 0;
    bool has_root = false;
  };
  // Dimemas's task and thread.
  struct Place {
    int32_t rank;
    uint32_t thread;
  };
  // One of those who arrive at a gate, or of those who pass it.
  struct Party {
    ActorId actor;
    uint32_t next;  // 1 + its index, or 0.
  };
  static uint64_t side_of(uint64_t gate, bool passes) { return 2 * gate + (passes ? 1 : 0); }

  void place_actors() {
    for (ActorId actor = 0; actor < program.actors(); ++actor) {
      const int32_t rank = run_.trace.rank_of(program.thread_of(actor));
      if (rank < 0 || (actor < program.threads && replay::OpQueue(program, actor).empty()))
        continue;
      places_.set(actor, {rank, static_cast<uint32_t>(actors_[rank].size())});
      actors_[rank].push_back(actor);
    }
    if (std::ranges::any_of(actors_, &std::vector<ActorId>::empty))
      throw Refusal("Dimemas needs every rank, and {} lacks some", run_.trace.folder.string());
    // A gate joins actors of one rank. Its lists grow at the front.
    for (const std::vector<ActorId>& actors : actors_)
      std::for_each(actors.rbegin(), actors.rend(), [&](ActorId actor) { add_to_gates(actor); });
  }

  void add_to_gates(ActorId actor) {
    for (replay::OpQueue ops(program, actor); !ops.empty(); ops.pop()) {
      const Op& op = ops.front();
      has_locks = has_locks || op.kind == Op::Kind::lock;
      if (op.kind != Op::Kind::arrive && op.kind != Op::Kind::pass) continue;
      const uint64_t side = side_of(op.id, op.kind == Op::Kind::pass);
      parties_.push_back({actor, first_parties_[side]});
      first_parties_.set(side, parties_.size());
    }
  }

  void write_actor(ActorId actor) {
    actor_ = actor;
    const Place place = places_[actor];
    place_text_ = fmt::format(":{}:{}:", place.rank, place.thread);
    add(1, "0.000000000");
    // As in a replay, the time runs from MPI_Init to MPI_Finalize.
    bool has_begun = place.thread > 0 || !run_.trace.has_mpi();
    for (replay::OpQueue ops(program, actor); !ops.empty(); ops.pop()) {
      const Op& op = ops.front();
      if (op.kind == Op::Kind::stop) return;
      has_begun = has_begun || op.kind == Op::Kind::compute;
      if (has_begun) write(op);
    }
  }

  template <class... Values>
  void add(int record, fmt::format_string<Values...> fields, Values&&... values) {
    fmt::memory_buffer line;
    line.append(std::string_view(fmt::format_int(record).c_str()));
    line.append(place_text_);
    fmt::format_to(fmt::appender(line), fields, std::forward<Values>(values)...);
    line.push_back('\n');
    file_.append({line.data(), line.size()});
  }

  // Dimemas pairs messages by tag and communicator, so each has a communicator number of its own,
  // as prv2dim gives them. A dependence is an empty message between threads.
  void write(const Op& op) {
    constexpr int burst = 1, send = 2, receive = 3, event = 20;
    constexpr int immediate_receive = 1, wait = 2, rendezvous = 1, immediate_send = 2;
    const auto add_message = [&](int record, int kind) {
      add(record, "{}:-1:{}:{}:{}:{}", run_.trace.rank_of(ThreadId{op.peer}), op.amount, op.tag,
          op.id % INT32_MAX, kind);
    };
    const auto add_dependences = [&](int record, int kind) {
      for (uint32_t next = first_parties_[side_of(op.id, record == send)]; next != 0;) {
        const Party other = parties_[next - 1];
        const Place place = places_[other.actor];
        if (other.actor != actor_)
          add(record, "{}:{}:0:{}:0:{}", place.rank, place.thread, op.id, kind);
        next = other.next;
      }
    };
    switch (op.kind) {
      case Op::Kind::compute:
      case Op::Kind::fixed:
      case Op::Kind::io:
      case Op::Kind::no_cpu:
        return add(burst, "{}.{:09}", op.amount / 1'000'000'000, op.amount % 1'000'000'000);
      case Op::Kind::mark:
        if (op.call.function != mpi::Function::none)
          add(event, "{}:{}", extrae::type_of(mpi::spec_of(op.call.function)),
              static_cast<replay::Mark::Kind>(op.id) == replay::Mark::Kind::entry
                  ? extrae::value_of(op.call.function)
                  : 0);
        return;
      case Op::Kind::send:
        if (mpi::semantics_of(op.call.function).returns_at_once ||
            op.mode == mpi::SendMode::buffered ||
            mpi::base_name(op.call.function).starts_with("Sendrecv"))
          return add_message(send, immediate_send);
        return add_message(send, op.mode == mpi::SendMode::synchronous ? rendezvous : 0);
      case Op::Kind::post:
      case Op::Kind::received:
        if (op.waits) add_message(receive, op.kind == Op::Kind::post ? immediate_receive : wait);
        return;
      case Op::Kind::join:
      case Op::Kind::joined:
        return write_collective(op);
      case Op::Kind::arrive:
        return add_dependences(send, immediate_send);
      case Op::Kind::pass:
        return add_dependences(receive, 0);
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
    const auto joins = unfinished_.find({op.comm, op.id});
    const size_t id = joins != unfinished_.end() && !joins->second.has_root
                          ? 0
                          : (std::ranges::find(dimemas_operations, semantics.operation) -
                             dimemas_operations.begin()) %
                                dimemas_operations.size();
    const bool sends = !has_root(op) || op.is_root == (semantics.flow == mpi::Flow::from_root);
    add(10, "{}:{}:{}:0:{}:{}:{}", id, op.comm + 1, id != 0 && op.is_root ? 1 : 0,
        sends ? op.amount : 0, sends && has_root(op) ? 0 : op.amount,
        !semantics.returns_at_once  ? 1
        : op.kind == Op::Kind::join ? 0
                                    : 2);
  }

  const mpi::Run& run_;
  OutputFile file_;
  std::vector<std::vector<ActorId>> actors_;  // By rank.
  SpilledArray<Place> places_;                // By actor.
  SpilledArray<uint32_t> first_parties_;      // By side of a gate, as Party::next.
  SpilledArray<Party> parties_;
  absl::flat_hash_map<Operation, Joins> unfinished_;  // With a root, and a member yet to join.
  absl::btree_set<Operation> left_out_;               // Their waiting is in a burst, or unknown.
  std::string place_text_;
  ActorId actor_ = 0;
};

}  // namespace

void export_dimemas(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  DimemasWriter writer(run, path);
  replay::TaskGraph graph(run.trace, writer.program, false);
  Outline outline(run.trace);
  replay::Translator translator(
      run, outline,
      {.take = std::bind_front(&DimemasWriter::take, &writer), .tasks = &graph, .has_marks = true});
  Pass{}.run(run, outline, {&translator}, anomalies);
  writer.write();
  if (writer.has_locks)
    anomalies.add(Anomaly::export_differs,
                  "Dimemas has no mutual exclusion, so critical sections and commutative "
                  "updates overlap there");
}

}  // namespace weft
