// A line on the terminal that shows how far long work has come.
#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "emulator/cli/standard_streams.hpp"

namespace weft::cli {

// Silent unless stderr is a terminal and the work takes a while.
class Progress {
 public:
  explicit Progress(std::string activity)
      : activity_(std::move(activity)), on_terminal_(isatty(STDERR_FILENO) != 0) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void operator()(double fraction) {
    const Clock::time_point now = Clock::now();
    if (!on_terminal_ || now - last_ < std::chrono::milliseconds(200) || fraction <= 0) return;
    last_ = now;
    const double seconds = std::chrono::duration<double>(now - start_).count();
    print_notice("\r{}: {:3.0f}%, about {:.0f} s left\033[K", activity_, 100 * fraction,
                 seconds * (1 - fraction) / fraction);
    is_shown_ = true;
  }

  void clear() {
    if (is_shown_.exchange(false)) std::fputs("\r\033[K", stderr);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string activity_;
  bool on_terminal_;
  std::atomic<bool> is_shown_ = false;  // Any thread may clear the line.
  Clock::time_point start_ = Clock::now(), last_ = start_;
};

// For one of several traces. The line goes with the last copy of the function.
inline std::function<void(double)> progress_on(const std::filesystem::path& path) {
  const auto progress = std::make_shared<Progress>("analysing " + path.filename().string());
  return [progress](double fraction) { (*progress)(fraction); };
}

}  // namespace weft::cli
