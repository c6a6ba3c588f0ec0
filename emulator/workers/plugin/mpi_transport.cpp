// The Transport over MPI. Its errors are fatal, as MPI's are by default.
#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "emulator/workers/transport.hpp"

namespace weft {
namespace {

class MpiTransport : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &index_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
  }
  ~MpiTransport() override {
#ifdef MPICH
    // MPICH 4.0 over UCX's TCP hangs if one process finalizes while another still polls: it gets
    // its own goodbye answered, and leaves before it has answered the other's.
    usleep(100'000);
#endif
    MPI_Finalize();
  }

  uint32_t index() const override { return index_; }
  uint32_t count() const override { return count_; }

  void exchange(std::span<const int64_t> out, std::span<int64_t> in) override {
    MPI_Ialltoall(out.data(), 1, MPI_INT64_T, in.data(), 1, MPI_INT64_T, MPI_COMM_WORLD,
                  &requests_.emplace_back());
    wait();
  }

  void exchange(std::span<const std::span<const std::byte>> out,
                std::span<const std::span<std::byte>> in) override {
    for (int peer = 0; peer < count_; ++peer) start(MPI_Irecv, in[peer], peer);
    for (int step = 0; step < count_; ++step) {
      const int peer = (index_ + step) % count_;
      start(MPI_Isend, out[peer], peer);
    }
    wait();
  }

 private:
  void start(auto transfer, auto bytes, int peer) {
    constexpr size_t most = 1 << 30;  // A count is an int.
    for (size_t done = 0; done < bytes.size(); done += most) {
      transfer(&bytes[done], static_cast<int>(std::min(most, bytes.size() - done)), MPI_BYTE, peer,
               0, MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }

  // MPIs spin while they wait, which starves workers that share a CPU.
  void wait() {
    for (MPI_Request& request : requests_) {
      for (int is_done = 0; MPI_Test(&request, &is_done, MPI_STATUS_IGNORE), is_done == 0;)
        sched_yield();
    }
    requests_.clear();
  }

  int index_ = 0, count_ = 0;
  std::vector<MPI_Request> requests_;
};

}  // namespace
}  // namespace weft

weft::Transport* weft_open_transport() { return new weft::MpiTransport; }
