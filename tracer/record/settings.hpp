// Reads the WEFT_ variables. A bad value gets one notice, and the default holds.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tracer/format/variables.hpp"

namespace weft::record {

std::optional<std::string> text_setting(const variable::Spec& setting);
// Without a value of its own, that of the variable by which libovni knows the setting.
std::optional<std::string> folder_setting(const variable::Spec& setting, const char* ovnis_name);
int number_setting(const variable::Spec& setting, int least, int most);
uint64_t keep_setting();  // In bytes, or 0 for all.
// One of the words that the setting's `value` lists.
std::string choice_setting(const variable::Spec& setting);
std::vector<std::string> list_setting(const variable::Spec& setting);

}  // namespace weft::record
