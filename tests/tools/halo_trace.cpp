// Writes a synthetic halo exchange on a ring, with a band of slow ranks, as the tracer would.
// usage: halo_trace FOLDER RANKS STEPS [HOSTS [LOSSY [STRAY]]]
// The hosts' clocks differ by up to 50 us. Every LOSSY-th rank sends a message that nobody
// receives, and receives one that nobody sends. With STRAY, the run is killed in a last reduction,
// in place of which that rank waits for a message.
#include <random>

#include "emulator/write/weft/stream_file.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/events/payloads.hpp"

namespace weft {
namespace {

using enum mpi::Function;

constexpr uint64_t world = 1, byte_type = 3;
constexpr int steps_between_reductions = 10, bytes = 200;

struct Halo {
  int size, steps, hosts, lossy, stray;
  // By step and rank; and by step, when its reduction ends.
  std::vector<std::vector<int64_t>> sent, received;
  std::vector<int64_t> reduced;

  int left_of(int rank) const { return (rank + size - 1) % size; }
  static bool reduces(int step) { return (step + 1) % steps_between_reductions == 0; }
  int64_t end_of(int step, int rank) const {
    return step < 0 ? 1000 : reduces(step) ? reduced[step] + rank % 97 : received[step][rank];
  }

  void simulate() {
    std::minstd_rand random(1);
    for (int step = 0; step < steps; ++step) {
      std::vector<int64_t> starts(size), ends(size);
      for (int rank = 0; rank < size; ++rank)
        starts[rank] = end_of(step - 1, rank) + 50'000 + static_cast<int64_t>(random() % 5000) +
                       (rank * 8 / size == 5 ? 20'000 : 0);
      for (int rank = 0; rank < size; ++rank)
        ends[rank] = std::max(starts[rank], starts[left_of(rank)]) + 3000;
      reduced.push_back(std::ranges::max(ends) + 10'000);
      sent.push_back(std::move(starts));
      received.push_back(std::move(ends));
    }
  }

  void write(const fs::path& folder, int rank) const {
    namespace key = format::attribute;
    const int host = static_cast<int>(int64_t{rank} * hosts / size), left = left_of(rank);
    format::Attributes attributes;
    attributes.add(key::host, fmt::format("node{}", host))
        .add(key::cpus, (size + hosts - 1) / hosts)
        .add(key::process_id, rank)
        .add(key::pid, 1000 + rank)
        .add(key::tid, 1000 + rank)
        .add(key::rank, rank)
        .add(key::ranks, size)
        .add(key::has_buffer, 0);
    WeftStreamFile file(folder / fmt::format("{}.stream", rank), attributes, 450 << 10);
    const int64_t offset = 1'000'000'000'000 + host * 7919 % 50 * int64_t{1000};
    const auto enter = [&](mpi::Function function, int64_t entry, const auto&... facts) {
      const uint64_t site = 0;
      file.add(offset + entry, mpi::spec_of(function).entry, std::as_bytes(std::span(&site, 1)));
      (file.add(0, facts), ...);
    };
    const auto call = [&](mpi::Function function, int64_t entry, int64_t exit,
                          const auto&... facts) {
      enter(function, entry, facts...);
      file.add(offset + exit, mpi::spec_of(function).exit, {});
    };
    file.add(offset,
             event::ThreadExecute{rank % ((size + hosts - 1) / hosts), event::created_by_weft});
    file.add(offset, event::World{world, 2, rank, size});
    file.add(offset, event::NewType{byte_type, 1, 1});
    call(MPI_Init_, 0, 0);
    for (int step = 0; step < steps; ++step) {
      const int64_t start = sent[step][rank], end = received[step][rank];
      if (lossy > 0 && rank % lossy == 0 && step == rank % steps) {
        call(MPI_Send_, start - 900, start - 800,
             event::Send{world, byte_type, 1, (rank + size / 2) % size, 1});
        call(MPI_Recv_, start - 700, start - 600,
             event::Receive{world, byte_type, 1, mpi::any_peer, 2}, event::Status{left, 2, 1});
      }
      call(MPI_Irecv_, start - 400, start - 200, event::Receive{world, byte_type, bytes, left, 0},
           event::NewRequest{7});
      call(MPI_Isend_, start, start + 200,
           event::Send{world, byte_type, bytes, (rank + 1) % size, 0}, event::NewRequest{8});
      call(MPI_Waitall_, start + 300, end, event::Await{7}, event::Await{8},
           event::Completed{7, left, 0, bytes}, event::Completed{8});
      if (reduces(step))
        call(MPI_Allreduce_, end, end_of(step, rank), event::Collective{world, mpi::no_peer},
             event::Transfer{8, 8});
    }
    if (stray >= 0) {
      const int64_t end = end_of(steps - 1, rank);
      if (rank == stray) enter(MPI_Recv_, end, event::Receive{world, byte_type, 1, left, 0});
      if (rank != stray) enter(MPI_Allreduce_, end, event::Collective{world, mpi::no_peer});
      return file.commit(false);
    }
    call(MPI_Finalize_, end_of(steps - 1, rank), reduced.back() + 200);
    file.add(file.time(), event::ThreadEnd{});
    file.commit();
  }
};

}  // namespace
}  // namespace weft

// NOLINTNEXTLINE(bugprone-exception-escape): a failure should end the test that runs this.
int main(int argc, char** argv) {
  const auto number = [&](int index, int otherwise) {
    return index < argc ? std::stoi(argv[index]) : otherwise;
  };
  weft::Halo halo{number(2, 0), number(3, 0), number(4, 1), number(5, 0), number(6, -1)};
  halo.simulate();
  for (int rank = 0; rank < halo.size; ++rank) halo.write(argv[1], rank);
}
