// What workers need of MPI. It is a plug-in for each MPI, so that weft itself links none.
#pragma once

#include <cstdint>
#include <span>

namespace weft {

class Transport {
 public:
  virtual ~Transport() = default;

  virtual uint32_t index() const = 0;
  virtual uint32_t count() const = 0;
  // All workers call these together, with an item for each worker.
  virtual void exchange(std::span<const int64_t> out, std::span<int64_t> in) = 0;
  virtual void exchange(std::span<const std::span<const std::byte>> out,
                        std::span<const std::span<std::byte>> in) = 0;
};

}  // namespace weft

// Starts MPI; the transport ends it.
extern "C" [[gnu::visibility("default")]] weft::Transport* weft_open_transport();
