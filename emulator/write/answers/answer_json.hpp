// The answers as JSON, and a saved report read back.
#pragma once

#include <filesystem>

#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/inspect/snapshot.hpp"

namespace weft {

namespace replay {
struct Prediction;
}

// Each item of a list or table has a line of its own, so that a saved report suits a repository.
std::string json_of(const Report& report);
std::string json_of(const Snapshot& snapshot);
std::string json_of(const Comparison& comparison);
std::string json_of(const replay::Prediction& prediction);

Report read_report(const std::filesystem::path& path);

}  // namespace weft
