// The answers as JSON, and a saved report read back.
#pragma once

#include <filesystem>
#include <functional>

#include "emulator/analysis/report/report.hpp"

namespace weft {

// Gives `take` the text piece by piece. Each item of a list or table has a line of its own, so that
// a saved report suits a repository.
template <class Answer>
void write_json(const Answer& answer, const std::function<void(std::string_view)>& take);

Report read_report(const std::filesystem::path& path);

}  // namespace weft
