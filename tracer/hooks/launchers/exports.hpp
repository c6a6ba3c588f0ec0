// The variables that a launcher must take to its ranks, with values that hold in any folder.
#pragma once

#include <string>
#include <vector>

namespace weft::launchers {

// These change this process's environment.
void set_variable(const std::string& name, const std::string& value);
void make_preload_absolute();
void make_trace_folder_absolute();

std::vector<std::string> names_to_export();
bool is_exported(const std::string& name);

// What the ranks must get where the user has told the launcher to give them `value`: a preload
// list gains the tracer, and a trace folder becomes absolute.
std::string value_for_ranks(const std::string& name, const std::string& value);
// The same for "NAME=VALUE". Any other word is returned as it is.
std::string assignment_for_ranks(const std::string& word);
// The same, and the variable gets that value here too. For launchers that prefer their environment.
std::string adopt_assignment(const std::string& word);

}  // namespace weft::launchers
