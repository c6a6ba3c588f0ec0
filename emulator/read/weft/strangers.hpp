// Finds the streams in a run's folder that do not belong there: copies, and those of other
// launches.
#pragma once

#include <map>
#include <memory>

#include "emulator/read/weft/index.hpp"

namespace weft {

using Streams = std::vector<std::shared_ptr<StreamIndex>>;

// The files to leave out, each with the one that holds as much of its stream or more.
std::map<fs::path, fs::path> find_copies(const Streams& streams);

// Throws a Refusal that names a file of each.
void refuse_two_launches(const Streams& streams);

}  // namespace weft
