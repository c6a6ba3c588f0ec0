// Writes synthetic weft traces, one thread a rank, and reads back their mpi view.
#pragma once

#include <deque>
#include <vector>

#include "emulator/convert/conversion.hpp"
#include "tests/support/scratch_folder.hpp"
#include "tracer/events/payloads.hpp"

namespace weft::test {

constexpr uint64_t world = 1, byte_type = 3;

class Rank {
 public:
  // A whole call, with its facts.
  template <class... Facts>
  void call(mpi::Function function, int64_t entry, int64_t exit, const Facts&... facts) {
    enter(function, entry, facts...);
    add(mpi::spec_of(function).exit, exit);
  }

  template <class... Facts>
  void enter(mpi::Function function, int64_t entry, const Facts&... facts) {
    add(mpi::spec_of(function).entry, entry, std::string(8, '\0'));
    (add(facts, entry), ...);
  }

  template <class Payload>
  void add(const Payload& payload, int64_t time) {
    add(Payload::code, time, {reinterpret_cast<const char*>(&payload), event::size_of<Payload>});
  }

  void add(Code code, int64_t time, const std::string& payload = {});

  void begin_region(const std::string& name, int64_t time) {
    add(event::RegionBegin::code, time, name);
  }

  std::string host = "node";
  bool is_killed = false;
  ClockCorrection clock;  // From true time to what this rank's clock reads.

 private:
  friend class WeftFolder;
  std::string records_;
  std::vector<uint32_t> clocks_;
  int64_t last_time_ = 0;
};

class WeftFolder : public ScratchFolder {
 public:
  explicit WeftFolder(int size) : ranks(size) {}

  // Starts every rank at time 0, once its host and clock are set.
  void start();
  void write_streams() const;
  // Writes the streams, and opens them.
  mpi::Run open(Anomalies& anomalies);
  ConversionResult convert(Anomalies& anomalies, const Selection& selection = {});
  // The fields of mpi.prv's records of one kind.
  std::vector<std::vector<int64_t>> records(char kind) const;

  std::deque<Rank> ranks;
  std::string clocks;
};

}  // namespace weft::test
