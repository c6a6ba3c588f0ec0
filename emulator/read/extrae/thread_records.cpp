#include "emulator/read/extrae/thread_records.hpp"

#include "emulator/read/extrae/messages.hpp"

namespace weft::extrae {
namespace {

using enum mpi::Function;

uint64_t handle_of(int64_t id) {
  return id == 1 ? ImportedThread::world : static_cast<uint64_t>(id) + ImportedThread::self + 1;
}

bool is_of_polls(int64_t type) { return type >= iprobe_misses && type <= improbe_time; }

class CallMaker {
 public:
  CallMaker(const ThreadRecords& records, const TaskCommunicators& communicators,
            const FileFacts& file, PairNames& names, ImportedThread& thread)
      : records_(records),
        communicators_(communicators),
        names_(names),
        thread_(thread),
        ends_(records.messages),
        file_(file),
        counts_(file.counters.size()),
        may_be_in_call_(file.is_piece) {}

  void take(const Pair& pair) {
    if (counted_at_ && (pair.time > *counted_at_ || !is_counter(pair.type))) add_counts();
    if (next_state_ && pair.time > next_state_->time) enter_state();
    if (is_counter(pair.type)) {
      take_count(pair);
    } else if (pair.type == Pair::state) {
      if (file_.has_openmp) next_state_ = pair;
    } else if (pair.is_of_call()) {
      take_call(pair);
    } else if (call_ && is_of_polls(pair.type)) {
      values_[pair.type] += pair.value;
    } else if (call_) {
      values_.try_emplace(pair.type, pair.value);
    } else if (pair.type == flushing) {
      thread_.add(pair.time, pair.value != 0 ? format::flush_begin : format::flush_end);
    } else if (pair.type == tracing) {
      thread_.add(pair.time, event::Recording{pair.value != 0 ? 1 : 0});
    } else if (pair.type == user_function && pair.value != 0) {
      thread_.add(pair.time, event::RegionBegin::code,
                  bytes_of(names_.label_of(user_function, pair.value)));
    } else if (pair.type == user_function) {
      thread_.add(pair.time, event::RegionEnd::code);
    }
  }

  void finish(int64_t time) {
    if (counted_at_) add_counts();
    if (next_state_) enter_state();
    end_call(time);
    add_strays(never);
    if (construct_end_) thread_.add(records_.last, *construct_end_);
  }

 private:
  // A reading covers the time before it, so that at a call's entry is the program's own.
  void take_count(const Pair& pair) {
    const size_t index = std::ranges::find(file_.counters, pair.type) - file_.counters.begin();
    if (index == counts_.size() || (call_ && call_->entry < pair.time) || !outer_calls_.empty() ||
        pair.time == last_exit_)
      return;
    counts_[index] += pair.value;
    counted_at_ = pair.time;
  }

  void add_counts() {
    const int64_t time = std::exchange(counted_at_, std::nullopt).value();
    add_strays(time);
    thread_.add_counts(time, counts_);
    std::ranges::fill(counts_, 0);
  }

  // Outside MPI, a thread's state says what it does in OpenMP. It comes before the events of its
  // instant, which may begin a call.
  void enter_state() {
    const Pair state = std::exchange(next_state_, std::nullopt).value();
    if (call_ || !outer_calls_.empty()) return;
    const auto [begin, end] = state.value == idle              ? std::pair("PBf", "PBF")
                              : state.value == synchronisation ? std::pair("PBt", "PBT")
                              : state.value == fork_join       ? std::pair("PTs", "PTS")
                                                               : std::pair("PWs", "PWS");
    if (code_of(end) == construct_end_) return;
    add_strays(state.time);
    if (construct_end_) thread_.add(state.time, *construct_end_);
    thread_.add(state.time, code_of(begin));
    construct_end_ = code_of(end);
  }

  void take_call(const Pair& pair) {
    if (may_be_in_call_ && pair.value == 0 && pair.time > records_.first) {
      call_ = {MPI_Unlisted_, 0, records_.first};
      end_call(pair.time);
    }
    may_be_in_call_ = false;
    if (!records_.nesting.is_whole()) {
      end_call(pair.time);
      if (pair.value != 0) begin_call(pair);
      return;
    }
    const CallNesting::Move move = nesting_.take(pair);
    if (move == CallNesting::Move::enters) {
      if (call_) begin_outer_call();
      begin_call(pair);
    } else if (move == CallNesting::Move::leaves && call_) {
      end_call(pair.time);
    } else if (move == CallNesting::Move::leaves) {
      add_strays(pair.time);
      thread_.add(pair.time, mpi::spec_of(outer_calls_.back()).exit);
      outer_calls_.pop_back();
    }
  }

  void begin_call(const Pair& pair) {
    add_strays(pair.time);
    call_ = {names_.function_of(pair), 0, pair.time};
  }

  // Its messages become strays inside it.
  void begin_outer_call() {
    const ImportedCall call = described_call();
    thread_.add_call(call);
    outer_calls_.push_back(call.function);
  }

  void end_call(int64_t time) {
    if (!call_) return;
    ImportedCall call = described_call();
    call.exit = last_exit_ = time;
    ends_.fill(call);
    thread_.add_call(call);
  }

  // Takes the open call, with what its pairs have said.
  ImportedCall described_call() {
    ImportedCall call = std::exchange(call_, std::nullopt).value();
    call.site = names_.site_of(values_[caller_function + 1], values_[caller_line + 1]);
    const auto member = communicators_.find(values_[communicator]);
    if (member != communicators_.end()) {
      call.collective = {handle_of(member->first),
                         values_[root] != 0 ? member->second.first : mpi::no_peer};
      // An Alltoall sends as much as it receives.
      call.transfer = {values_[counts_one_piece(call.function) ? receive_size : send_size],
                       values_[receive_size]};
    }
    for (const mpi::Function poll :
         {call.function, MPI_Iprobe_, MPI_Improbe_, MPI_Request_get_status_, MPI_Test_}) {
      if (mpi::spec_of(poll).kind != mpi::Kind::poll) continue;
      const int64_t count = std::exchange(values_[misses_type(poll)], 0);
      if (count > 0)
        call.polls.push_back({static_cast<uint32_t>(poll), static_cast<uint64_t>(count),
                              values_[misses_type(poll) + 1], call.site});
    }
    values_.clear();
    return call;
  }

  // The ends of messages that are in no call of the file.
  void add_strays(int64_t before) {
    while (ends_.next_time() < before) {
      ImportedCall stray{.function = MPI_Unlisted_,
                         .entry = ends_.next_time(),
                         .exit = ends_.next_time(),
                         .is_hidden = true};
      ends_.fill(stray);
      thread_.add_call(stray);
    }
  }

  const ThreadRecords& records_;
  const TaskCommunicators& communicators_;
  PairNames& names_;
  ImportedThread& thread_;
  MessageEnds ends_;
  const FileFacts& file_;
  std::vector<int64_t> counts_;
  std::optional<int64_t> counted_at_;  // Until those are added.
  std::optional<Pair> next_state_;
  std::optional<Code> construct_end_;
  int64_t last_exit_ = -1;
  CallNesting nesting_;
  std::optional<ImportedCall> call_;   // The innermost, until it ends or another begins in it.
  std::map<int64_t, int64_t> values_;  // That call's, by type.
  std::vector<mpi::Function> outer_calls_;
  bool may_be_in_call_;
};

}  // namespace

bool is_needed(const Pair& pair) {
  const int64_t type = pair.type;
  return pair.is_of_call() || (type >= send_size && type <= communicator) ||
         type == caller_function + 1 || type == caller_line + 1 || is_of_polls(type) ||
         type == flushing || type == tracing || type == user_function || is_counter(type);
}

void define_communicators(const TaskCommunicators& communicators, ImportedThread& thread) {
  for (const auto& [id, place] : communicators) {
    if (id > 1)
      thread.add(thread.time(), event::CommOfGroup{handle_of(id), 0, place.first, place.second, 0,
                                                   0, static_cast<uint64_t>(id), 0});
  }
}

void add_calls(const ThreadRecords& records, const TaskCommunicators& communicators,
               const FileFacts& file, PairNames& names, ImportedThread& thread) {
  CallMaker maker(records, communicators, file, names, thread);
  for_each_kept<Pair>(records.pairs, [&](const Pair& pair) { maker.take(pair); });
  maker.finish(file.is_piece ? records.last : never);
  thread.end_at(records.last);
}

}  // namespace weft::extrae
