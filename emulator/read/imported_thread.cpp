#include "emulator/read/imported_thread.hpp"

namespace weft {
namespace {

constexpr uint64_t byte_type = 1;

struct EventHead {
  int64_t time;
  Code code;
  uint32_t size;
};

class ImportedStream : public StreamReader {
 public:
  ImportedStream(std::shared_ptr<const SpilledBytes> bytes, fs::path file)
      : bytes_(std::move(bytes)), file_(std::move(file)) {}

  std::span<Event> read() override {
    events_.clear();
    if (next_ < bytes_->blocks())
      block_ = bytes_->block(next_++);
    else
      block_.clear();
    for (Bytes rest = block_; !rest.empty();) {
      const auto head = load<EventHead>(rest);
      events_.push_back({head.time, head.code, head.size, rest.data() + sizeof head});
      rest = rest.subspan(sizeof head + head.size);
    }
    return events_;
  }
  std::string locate(const Event& event) const override {
    return fmt::format("{}, {} ns into the trace", file_.string(), event.time);
  }
  uint64_t bytes_read() const override { return next_; }

 private:
  std::shared_ptr<const SpilledBytes> bytes_;
  fs::path file_;
  size_t next_ = 0;
  std::vector<std::byte> block_;
  std::vector<Event> events_;
};

}  // namespace

void SpilledBytes::append(Bytes first, Bytes second) {
  constexpr size_t block_bytes = 16 << 10;
  if (last_.size() >= block_bytes) {
    places_.emplace_back(file_->size(), last_.size());
    file_->write(file_->size(), last_);
    last_.clear();
  }
  for (const Bytes part : {first, second}) last_.insert(last_.end(), part.begin(), part.end());
}

std::vector<std::byte> SpilledBytes::block(size_t number) const {
  if (number == places_.size()) return last_;
  std::vector<std::byte> bytes(places_[number].second);
  file_->read(places_[number].first, bytes);
  return bytes;
}

void ImportedThread::add(int64_t time, Code code, Bytes payload) {
  constexpr size_t max_waiting = 64;
  if (probe_ && after_probe_.size() < max_waiting) {
    after_probe_.emplace_back(time, code, text_of(payload));
    return;
  }
  release_probe(nullptr);
  const EventHead head{time_ = std::max(time, time_), code, static_cast<uint32_t>(payload.size())};
  bytes_->append(std::as_bytes(std::span(&head, 1)), payload);
}

void ImportedThread::begin(int64_t time, const Process* process) {
  add(time, event::ThreadExecute{-1, event::created_by_weft});
  if (process == nullptr) return;
  add(time, event::World{world, self, process->rank, process->ranks});
  add(time, event::NewType{byte_type, 1, 1}, "bytes");
}

void ImportedThread::add_start(const ImportedMessage& message, bool is_send) {
  if (message.number != 0) add(time_, event::Paired{message.number});
  if (is_send) {
    add(time_, event::Send{message.comm, byte_type, message.bytes, message.peer, message.tag});
  } else {
    add(time_, event::Receive{message.comm, byte_type, message.bytes, message.peer, message.tag});
  }
  if (message.request != 0) add(time_, event::NewRequest{message.request});
}

void ImportedThread::add_hidden(int64_t time, mpi::Function function, const auto& add_facts) {
  add(time, event::HiddenEntry{static_cast<uint32_t>(function), 0});
  add_facts();
  add(time, event::HiddenExit::code);
}

void ImportedThread::release_probe(const ImportedMessage* probed) {
  if (const auto probe = std::exchange(probe_, std::nullopt)) write_call(*probe, probed);
  for (const auto& [time, code, payload] : std::exchange(after_probe_, {}))
    add(time, code, bytes_of(payload));
}

void ImportedThread::add_call(const ImportedCall& call) {
  release_probe(!call.receives.empty() ? call.receives.data()
                : !call.posts.empty()  ? call.posts.data()
                                       : nullptr);
  if (call.function != mpi::Function::MPI_Probe_ && !call.is_probe)
    return write_call(call, nullptr);
  probe_ = call;
}

void ImportedThread::write_facts(const ImportedCall& call) {
  for (const event::FailedPolls& polls : call.polls) add(time_, polls);
  if (call.collective) add(time_, *call.collective);
  if (call.window) add(time_, *call.window);
  if (call.locks_exclusively) add(time_, event::ExclusiveLock::code);
  for (const event::Partner& partner : call.partners) add(time_, partner);
  if (call.transfer) add(time_, *call.transfer);
  if (call.new_window != 0) add(time_, event::NewWindow{call.new_window});
  if (call.request != 0) add(time_, event::NewRequest{call.request});
}

// A call's own facts hold one send and one receive. Further ones are hidden calls inside it.
void ImportedThread::write_call(const ImportedCall& call, const ImportedMessage* probed) {
  using enum mpi::Function;
  const mpi::FunctionSpec& spec = mpi::spec_of(call.function);
  if (call.is_hidden) {
    add(call.entry, event::HiddenEntry{static_cast<uint32_t>(call.function), 0});
  } else {
    add(call.entry, spec.entry, std::as_bytes(std::span(&call.site, 1)));
  }
  const auto status_of = [](const ImportedMessage& message) {
    return event::Status{message.peer, message.tag, message.bytes};
  };
  if (probed != nullptr) {
    add(time_, event::Paired{probed->number});
    add(time_, event::Probe{probed->comm, probed->peer, probed->tag});
    add(time_, status_of(*probed));
  }
  write_facts(call);
  for (const ImportedMessage& send : call.sends) {
    // A request would take the call's own receive with it.
    if (&send == call.sends.data() && (send.request == 0 || call.receives.empty())) {
      add_start(send, true);
    } else {
      add_hidden(time_, MPI_Isend_, [&] { add_start(send, true); });
    }
  }
  for (const ImportedMessage& post : call.posts)
    add_hidden(time_, MPI_Irecv_, [&] { add_start(post, false); });
  for (const ImportedCall& inner : call.inner) write_call(inner, nullptr);
  for (const ImportedMessage& receive : call.receives) {
    const auto add_facts = [&] {
      add_start(receive, false);
      add(time_, status_of(receive));
    };
    if (&receive == call.receives.data()) {
      add_facts();
    } else {
      add_hidden(call.exit == INT64_MAX ? time_ : call.exit, MPI_Recv_, add_facts);
    }
  }
  if (call.exit == INT64_MAX) return;
  for (const ImportedMessage& end : call.ends)
    add(time_, event::Completed{end.request, end.peer, end.tag, end.bytes});
  add(call.exit, call.is_hidden ? event::HiddenExit::code : spec.exit);
}

void ImportedThread::finish(Trace& trace, ProcessId process, int32_t tid) {
  release_probe(nullptr);
  if (trace.processes[process].ending == Ending::in_order) add(time_, event::ThreadEnd{1});
  trace.threads.add({process, tid, trace.folder, bytes_->blocks(),
                     [bytes = bytes_, file = trace.folder](const ReadOptions&, Anomalies&) {
                       return std::make_unique<ImportedStream>(bytes, file);
                     }});
}

void tell_what_is_left_out(const fs::path& file, const LeftOut& parts, Anomalies& anomalies) {
  std::string text;
  for (const auto& [what, count] : parts)
    text += fmt::format("{}{}: {}", text.empty() ? "" : "; ", what, count);
  if (!text.empty())
    anomalies.add(Anomaly::left_out,
                  fmt::format("weft does not read these parts of {}: {}", file.string(), text));
}

mpi::Function function_named(std::string_view name) {
  static const auto functions = [] {
    std::map<std::string_view, mpi::Function> all;
    for (size_t id = 1; id < mpi::function_limit; ++id)
      all[mpi::function_specs[id].name()] = static_cast<mpi::Function>(id);
    return all;
  }();
  const auto found = functions.find(name);
  return found != functions.end() ? found->second : mpi::Function::none;
}

}  // namespace weft
