// Prints the records of a CLOG2 file as they are stored, in the words of MPE's clog2_print.
#pragma once

#include "emulator/read/clog2/records.hpp"

namespace weft {

// `only_counts` gives a line for each type instead.
void write_clog2_records(const clog2::File& file, bool only_counts, std::FILE* out,
                         Anomalies& anomalies);

}  // namespace weft
