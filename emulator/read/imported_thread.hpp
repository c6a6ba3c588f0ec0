// Builds a thread's stream of weft's events from another tracer's calls and messages.
//
// Such files mix all threads, so they are read once, and each thread's events wait in a temporary
// file that all share.
#pragma once

#include "emulator/files/spill_file.hpp"
#include "emulator/trace/trace.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {

// Bytes that are appended, and later read in blocks. What one `append` adds stays in one block.
class SpilledBytes {
 public:
  explicit SpilledBytes(std::shared_ptr<SpillFile> file) : file_(std::move(file)) {}
  void append(Bytes first, Bytes second = {});
  size_t blocks() const { return places_.size() + 1; }
  std::vector<std::byte> block(size_t number) const;

 private:
  std::shared_ptr<SpillFile> file_;
  std::vector<std::pair<uint64_t, size_t>> places_;
  std::vector<std::byte> last_;
};

template <class Item>
void keep(SpilledBytes& bytes, const Item& item) {
  bytes.append(std::as_bytes(std::span(&item, 1)));
}

template <class Item>
void for_each_kept(const SpilledBytes& bytes, const auto& take) {
  for (size_t number = 0; number < bytes.blocks(); ++number) {
    const std::vector<std::byte> block = bytes.block(number);
    for (size_t at = 0; at < block.size(); at += sizeof(Item))
      take(load<Item>(Bytes(block).subspan(at)));
  }
}

struct ImportedMessage {
  uint64_t comm;
  int32_t peer, tag;
  int64_t bytes;
  uint32_t number = 0;   // Above 0 if only ends with this number pair.
  uint64_t request = 0;  // Above 0 if a later call ends it.
};

struct ImportedCall {
  mpi::Function function{};
  uint64_t site = 0;  // From 1, in Trace::named_sites.
  int64_t entry = 0, exit = INT64_MAX;
  std::vector<ImportedMessage> sends;
  std::vector<ImportedMessage> receives;  // Posted and completed here.
  std::vector<ImportedMessage> posts;     // Receives with requests.
  std::vector<ImportedMessage> ends;      // Of requests; only a receive's has more than that.
  std::optional<event::Collective> collective;
  uint64_t request = 0;     // Of that.
  uint64_t new_window = 0;  // That it makes.
  std::optional<event::UseWindow> window;
  bool locks_exclusively = false;
  std::vector<event::Partner> partners;
  std::optional<event::Transfer> transfer;
  std::vector<event::FailedPolls> polls;  // If it stands for a run of them.
  std::vector<ImportedCall> inner;
  bool is_hidden = false;  // The file does not have it, but it must have been made.
  bool is_probe = false;   // Like MPI_Probe, it has found what the next call receives.
};

class ImportedThread {
 public:
  static constexpr uint64_t world = 1, self = 2;

  explicit ImportedThread(std::shared_ptr<SpillFile> file)
      : bytes_(std::make_shared<SpilledBytes>(std::move(file))) {}

  // Also defines the predefined communicators, for a process's first thread.
  void begin(int64_t time, const Process* process);
  // An event that is earlier than the last gets the last one's time.
  void add(int64_t time, Code code, Bytes payload = {});
  template <class Payload>
  void add(int64_t time, const Payload& payload) {
    add(time, Payload::code, std::as_bytes(std::span(&payload, 1)));
  }
  template <class Payload>
  void add(int64_t time, const Payload& payload, std::string_view text) {
    const Bytes fields = std::as_bytes(std::span(&payload, 1)).first(event::size_of<Payload>);
    add(time, Payload::code, bytes_of(std::string(text_of(fields)).append(text)));
  }
  void add_call(const ImportedCall& call);
  // Since the last such event, with a value for each of Trace::counters.
  void add_counts(int64_t time, std::span<const int64_t> counts) {
    add(time, event::BurstCounters::code, std::as_bytes(counts));
  }
  void end_at(int64_t time) {
    release_probe(nullptr);
    time_ = std::max(time_, time);
  }
  int64_t time() const { return time_; }

  // Ends the thread if its process ended in order, and adds it to the trace.
  void finish(Trace& trace, ProcessId process, int32_t tid);

 private:
  void write_call(const ImportedCall& call, const ImportedMessage* probed);
  void write_facts(const ImportedCall& call);
  void release_probe(const ImportedMessage* probed);
  void add_start(const ImportedMessage& message, bool is_send);
  void add_hidden(int64_t time, mpi::Function function, const auto& add_facts);

  std::shared_ptr<SpilledBytes> bytes_;
  std::optional<ImportedCall> probe_;  // It waits for the next call, which receives what it found.
  std::vector<std::tuple<int64_t, Code, std::string>> after_probe_;
  int64_t time_ = INT64_MIN;
};

// How many there are of each part of a file that weft does not read.
using LeftOut = std::map<std::string, uint64_t>;
void tell_what_is_left_out(const fs::path& file, const LeftOut& parts, Anomalies& anomalies);

// For a name such as "MPI_Send"; `none` if there is no such function.
mpi::Function function_named(std::string_view name);

}  // namespace weft
