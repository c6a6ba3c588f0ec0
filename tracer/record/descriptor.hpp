// A descriptor of the tracer's, and the random numbers that mark its files.
#pragma once

#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

#include <cstdint>
#include <utility>

#include "tracer/record/failure.hpp"

namespace weft::record {

class Descriptor {
 public:
  Descriptor() = default;
  // Not open if that fails, with errno set.
  Descriptor(int folder, const char* name, int flags, mode_t mode = 0666)
      : Descriptor(openat(folder, name, flags | O_CLOEXEC, mode)) {}
  // Takes a new descriptor over, and moves it clear of 0 to 2, which a program that has closed them
  // expects to get back or to stay dead.
  explicit Descriptor(int number) : number_(number) {
    if (number_ < 0 || number_ > STDERR_FILENO) return;
    const int low = std::exchange(number_, fcntl(number_, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
    close(low);
    if (number_ < 0) errno = EMFILE;
  }
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int operator*() const { return number_; }
  // Forgets it, as when the program has taken its number over.
  int release() { return std::exchange(number_, -1); }

 private:
  int number_ = -1;
};

inline uint64_t random_id() {
  uint64_t id = 0;
  if (getrandom(&id, sizeof id, 0) < 0) fail("cannot get a random number");
  return id;
}

}  // namespace weft::record
