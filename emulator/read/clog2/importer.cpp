#include "emulator/read/clog2/importer.hpp"

#include <cmath>

#include "emulator/read/clog2/records.hpp"
#include "emulator/read/imported_thread.hpp"

namespace weft {
namespace {

using clog2::Record;
using clog2::Type;

class Clog2Reader {
 public:
  Clog2Reader(const fs::path& path, Anomalies& anomalies)
      : file_(path),
        anomalies_(anomalies),
        trace_{.format = Format::weft, .folder = path, .importer = "CLOG2"} {}

  // Definitions can come after their use, so they have a pass of their own.
  Trace read() && {
    Anomalies reported_by_the_second_pass;
    file_.read(reported_by_the_second_pass, [&](const Record& record) { define(record); });
    const bool has_end = file_.read(anomalies_, [&](const Record& record) { apply(record); });
    if (ranks_.empty()) throw Refusal("{} holds no events", trace_.folder.string());
    trace_.looms.push_back({"unknown"});
    for (auto& [number, rank] : ranks_) {
      const ProcessId owner = trace_.processes.add(process_of(number));
      Process& process = trace_.processes[owner];
      // MPE's own logs have no MPI_Init and MPI_Finalize, and their end is that of MPI.
      const bool finalizes =
          has_init_ ? std::ranges::any_of(
                          rank, [](const auto& entry) { return entry.second.has_finalized; })
                    : std::ranges::none_of(
                          rank, [](const auto& entry) { return entry.second.call.has_value(); });
      if (!has_end || !finalizes)
        std::tie(process.ending, process.unfinished) =
            std::pair(Ending::cut, "did not finish: its log breaks off");
      for (auto& [id, row] : rank) {
        if (row.call) row.thread.add_call(*row.call);
        if (process.ending == Ending::in_order && !has_init_ && id == rank.begin()->first)
          row.thread.add_call({mpi::Function::MPI_Finalize_, 0, row.last, row.last});
        row.thread.finish(trace_, owner, process.pid + id);
      }
    }
    anomalies_.add(
        Anomaly::not_in_the_file,
        "CLOG2 has no call sites, and does not say where a nonblocking receive is posted or a "
        "nonblocking send or collective ends; MPE records no roots, and few sizes, of collectives");
    return std::move(trace_);
  }

 private:
  struct Meaning {
    enum class Kind : uint8_t { begins, ends, solo } kind;
    std::string name;
    mpi::Function function{};
  };
  struct Row {
    ImportedThread thread;
    std::optional<ImportedCall> call;
    int inner_calls = 0;
    int64_t last = 0;
    bool has_finalized = false;
  };

  Process process_of(int32_t rank) const {
    return {.pid = rank + 1, .rank = rank, .ranks = file_.ranks};
  }

  void define_state(int32_t begin, int32_t end, std::string name) {
    const mpi::Function function = function_named(name);
    has_init_ = has_init_ || function == mpi::Function::MPI_Init_ ||
                function == mpi::Function::MPI_Init_thread_;
    meanings_[begin] = {Meaning::Kind::begins, name, function};
    meanings_[end] = {Meaning::Kind::ends, std::move(name), function};
  }

  void define(const Record& record) {
    if (record.type() == Type::state) {
      const std::string known = record.word(28) == 2 * int64_t{record.word(24)}
                                    ? clog2::built_in_state(record.word(24))
                                    : "";
      define_state(record.word(28), record.word(32),
                   known.empty() ? std::string(record.text(64, 32)) : known);
    } else if (record.type() == Type::event) {
      meanings_[record.word(24)] = {Meaning::Kind::solo, std::string(record.text(56, 32))};
    } else if (record.type() == Type::communicator && record.word(32) >= 0 &&
               record.word(32) < file_.ranks && record.word(36) >= 0 &&
               record.word(36) < file_.ranks) {
      groups_[record.word(28)][record.word(32)] = record.word(36);
      if (record.word(24) == clog2::self) selves_.insert(record.word(28));
    }
  }

  const Meaning& meaning_of(int32_t event) {
    constexpr int32_t flushing = 280;
    if (!meanings_.contains(event) && event >= 0 && event < clog2::first_user_event)
      define_state(event & ~1, event | 1,
                   event / 2 == flushing ? "CLOG_Buffer_write2disk"
                   : event / 2 >= 250    ? "MPE_"
                                         : clog2::built_in_state(event / 2));
    return meanings_
        .try_emplace(event, Meaning{Meaning::Kind::solo,
                                    event < 0 ? "MPE_" : fmt::format("event {}", event)})
        .first->second;
  }

  // In one process's own file, no group is known to its end.
  int32_t size_of(int32_t group) {
    return !file_.is_merged || groups_[group].empty() ? file_.ranks
                                                      : groups_[group].rbegin()->first + 1;
  }

  // An intercommunicator is known by its two groups. A handle is defined at its first use.
  uint64_t handle_of(const Record& record, int32_t remote, Row& row) {
    const int32_t local = record.comm();
    if (remote == clog2::no_comm) remote = local;
    if (remote == local && (local == 0 || selves_.contains(local)))
      return local == 0 ? ImportedThread::world : ImportedThread::self;
    const auto [handle, is_new] = handles_.try_emplace({local, remote, record.rank()},
                                                       handles_.size() + ImportedThread::self + 1);
    if (is_new)
      row.thread.add(
          row.thread.time(),
          event::CommOfGroup{handle->second, 0, record.rank(), size_of(local),
                             remote == local ? 0 : size_of(remote), 0, static_cast<uint64_t>(local),
                             static_cast<uint64_t>(remote)});
    return handle->second;
  }

  Row* row_of(const Record& record, int64_t time) {
    const auto& group = groups_[record.comm()];
    const auto rank = group.find(record.rank());
    if (constexpr int32_t max_threads = 1 << 16;
        rank == group.end() || record.thread() < 0 || record.thread() >= max_threads) {
      anomalies_.add(
          Anomaly::damaged_file,
          fmt::format("{} has a record of rank {} of communicator {}, which it does not define",
                      trace_.folder.string(), record.rank(), record.comm()));
      return nullptr;
    }
    auto& threads = ranks_[rank->second];
    if (const auto known = threads.find(record.thread()); known != threads.end())
      return &known->second;
    Row& row = threads.emplace(record.thread(), Row{ImportedThread(spill_)}).first->second;
    const Process process = process_of(rank->second);
    row.thread.begin(time, threads.size() == 1 ? &process : nullptr);
    if (threads.size() == 1 && !has_init_)
      row.thread.add_call({mpi::Function::MPI_Init_, 0, time, time});
    return &row;
  }

  void apply_call(const Record& record, const Meaning& meaning, Row& row) {
    if (meaning.kind == Meaning::Kind::begins) {
      if (row.call) {
        ++row.inner_calls;
        return;
      }
      row.call = {meaning.function, 0, row.last};
      const bool is_collective =
          mpi::spec_of(meaning.function).family == mpi::Family::collectives &&
          meaning.function != mpi::Function::MPI_Reduce_local_;
      // MPE writes its own states on the operation's communicator.
      if (is_collective && record.word(24) < clog2::first_user_event)
        row.call->collective = {handle_of(record, record.comm(), row), mpi::no_peer};
      row.has_finalized = row.has_finalized || meaning.function == mpi::Function::MPI_Finalize_;
    } else if (row.inner_calls > 0) {
      --row.inner_calls;
    } else if (row.call) {
      const Record cargo{record.bytes, true};
      if (record.type() == Type::cargo && mpi::base_name(meaning.function).starts_with("Alltoall"))
        row.call->transfer = {cargo.word(32), cargo.word(36)};
      row.call->exit = row.last;
      row.thread.add_call(*row.call);
      row.call.reset();
    }
  }

  void apply_event(const Record& record, Row& row) {
    const Meaning& meaning = meaning_of(record.word(24));
    if (meaning.function != mpi::Function::none) return apply_call(record, meaning, row);
    // A call's events are written at its end, so nothing else has a place inside one.
    if (meaning.name.starts_with("MPE_") || row.call) return;
    const bool begins = meaning.kind == Meaning::Kind::begins;
    if (meaning.name == "CLOG_Buffer_write2disk")
      return row.thread.add(row.last, begins ? format::flush_begin : format::flush_end);
    if (meaning.kind == Meaning::Kind::ends)
      return row.thread.add(row.last, event::RegionEnd::code);
    row.thread.add(row.last, begins ? event::RegionBegin::code : event::Instant::code,
                   bytes_of(meaning.name));
  }

  void apply_message(const Record& record, Row& row) {
    const bool is_send = record.word(24) == clog2::send;
    ImportedCall alone{.function = is_send ? mpi::Function::MPI_Send_ : mpi::Function::MPI_Recv_,
                       .entry = row.last,
                       .exit = row.last,
                       .is_hidden = true};
    ImportedCall& call = row.call ? *row.call : alone;
    // Receives stand where they end, not in the order of posting, so only equal sizes pair.
    (is_send ? call.sends : call.receives)
        .push_back({handle_of(record, record.word(28), row), record.word(32), record.word(36),
                    record.word(40), static_cast<uint32_t>(record.word(40)) + 1});
    if (!row.call) row.thread.add_call(alone);
  }

  void apply(const Record& record) {
    const Type type = record.type();
    // A merged file's times are corrected already.
    if (type == Type::shift && !file_.is_merged && std::abs(record.at<double>(24)) < 1e9)
      shift_ = record.at<double>(24);
    if (type != Type::bare && type != Type::cargo && type != Type::message &&
        type != Type::collective)
      return;
    const int64_t time = std::llround(1e9 * (record.time() + shift_));
    Row* row = row_of(record, time);
    if (row == nullptr) return;
    row->last = time;
    if (type == Type::message) return apply_message(record, *row);
    if (type != Type::collective) return apply_event(record, *row);
    if (!row->call) return;
    row->call->collective = {handle_of(record, record.comm(), *row),
                             record.word(28) >= 0 ? record.word(28) : mpi::no_peer};
    row->call->transfer = {record.word(32), 0};
  }

  const clog2::File file_;
  Anomalies& anomalies_;
  Trace trace_;
  std::shared_ptr<SpillFile> spill_ = std::make_shared<SpillFile>();
  std::map<int32_t, Meaning> meanings_;                   // By event.
  std::map<int32_t, std::map<int32_t, int32_t>> groups_;  // World ranks, by communicator and rank.
  std::set<int32_t> selves_;
  std::map<std::tuple<int32_t, int32_t, int32_t>, uint64_t> handles_;
  std::map<int32_t, std::map<int32_t, Row>> ranks_;  // By world rank and thread.
  double shift_ = 0;
  bool has_init_ = false;
};

}  // namespace

Trace read_clog2_trace(const fs::path& path, Anomalies& anomalies) {
  return Clog2Reader(path, anomalies).read();
}

}  // namespace weft
