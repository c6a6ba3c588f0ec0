// A few lines on a job that has ended, for its log.
#pragma once

#include "emulator/watch/job.hpp"

namespace weft::watch {

void summarise(const Job& job, bool has_failed);

}  // namespace weft::watch
