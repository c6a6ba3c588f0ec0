// Runs a command as a child, for a watchdog or a summary, and otherwise stays out of its way.
#pragma once

#include <functional>

#include "emulator/watch/job.hpp"

namespace weft::watch {

// The exit status after the watchdog has ended the job.
constexpr int deadlocked = 122;

struct Supervision {
  std::optional<int64_t> hang_after;  // Nanoseconds.
  bool has_summary = false;
};

// `become` runs in the child, and returns only the status of its failure. Signals are passed on,
// and one that ends the command ends this process too.
int supervise(const Job& job, const Supervision& wishes, const std::function<int()>& become);

}  // namespace weft::watch
