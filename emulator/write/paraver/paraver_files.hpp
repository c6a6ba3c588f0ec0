// The small files beside a .prv: its labels and its row names.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "emulator/trace/selection.hpp"

namespace weft {

// A .pcf starts with this, and goes on with colours and event types.
std::string pcf_options();
std::string pcf_colour(int64_t value, uint32_t rgb);
std::string pcf_type_title(int64_t type, std::string_view title);
std::string pcf_value(int64_t value, std::string_view label);
std::string pcf_event_type(int64_t type, std::string_view title,
                           const std::map<int64_t, std::string>& labels = {});

// The name of each rank's program; none unless the run has several.
std::vector<std::string> programs_by_rank(const Trace& trace);
// What follows the name of a row, as in " (rank 4, ocean)", if its place does not say it all.
std::string rank_note(Rank rank, const Selection& selection, std::span<const std::string> programs);
std::string row_section(std::string_view level, const std::vector<std::string>& names);

}  // namespace weft
