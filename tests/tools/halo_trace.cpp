// Writes a synthetic halo exchange on a ring, with a band of slow ranks.
// usage: halo_trace FOLDER RANKS STEPS
#include <random>

#include "tests/support/script.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): a failure should end the test that runs this.
int main(int /*argc*/, char** argv) {
  using namespace weft;
  using enum mpi::Function;
  const int size = std::stoi(argv[2]), steps = std::stoi(argv[3]);
  test::Script run(size);
  std::minstd_rand random(1);
  std::vector<int64_t> now(size, 1000);
  for (int step = 1; step <= steps; ++step) {
    for (int rank = 0; rank < size; ++rank)
      now[rank] +=
          50'000 + static_cast<int64_t>(random() % 5000) + (rank * 8 / size == 5 ? 20'000 : 0);
    const std::vector<int64_t> sent = now;
    for (int rank = 0; rank < size; ++rank) {
      const int left = (rank + size - 1) % size;
      now[rank] = std::max(sent[rank], sent[left]) + 3000;
      run.ranks[rank].call(MPI_Irecv_, sent[rank] - 400, sent[rank] - 200, run.from(left),
                           event::NewRequest{7});
      run.ranks[rank].call(MPI_Isend_, sent[rank], sent[rank] + 200, run.to((rank + 1) % size, 200),
                           event::NewRequest{8});
      run.ranks[rank].call(MPI_Waitall_, sent[rank] + 300, now[rank],
                           event::Completed{7, left, 0, 200}, event::Completed{8});
    }
    if (step % 10 != 0) continue;
    const int64_t exit = std::ranges::max(now) + 10'000;
    run.collective(MPI_Allreduce_, now, exit, mpi::no_peer, 8);
    now.assign(size, exit);
  }
  run.finalize(now);
  run.write_streams();
  fs::copy(run.path(), argv[1]);
}
