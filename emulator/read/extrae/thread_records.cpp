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
  CallMaker(const ThreadRecords& records, const TaskCommunicators& communicators, bool is_piece,
            PairNames& names, ImportedThread& thread)
      : records_(records),
        communicators_(communicators),
        names_(names),
        thread_(thread),
        ends_(records.messages),
        may_be_in_call_(is_piece) {}

  void take(const Pair& pair) {
    if (pair.is_of_call()) {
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
    end_call(time);
    add_strays(never);
  }

 private:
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
    call.exit = time;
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
         type == flushing || type == tracing || type == user_function;
}

void define_communicators(const TaskCommunicators& communicators, ImportedThread& thread) {
  for (const auto& [id, place] : communicators) {
    if (id > 1)
      thread.add(thread.time(), event::CommOfGroup{handle_of(id), 0, place.first, place.second, 0,
                                                   0, static_cast<uint64_t>(id), 0});
  }
}

void add_calls(const ThreadRecords& records, const TaskCommunicators& communicators, bool is_piece,
               PairNames& names, ImportedThread& thread) {
  CallMaker maker(records, communicators, is_piece, names, thread);
  for_each_kept<Pair>(records.pairs, [&](const Pair& pair) { maker.take(pair); });
  maker.finish(is_piece ? records.last : never);
  thread.end_at(records.last);
}

}  // namespace weft::extrae
