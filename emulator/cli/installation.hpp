// This installation, wherever it has been moved, and the environment in which its tracer runs.
#pragma once

#include <filesystem>

namespace weft::cli {

std::filesystem::path prefix();
// Refuses if the file is not there.
std::filesystem::path installed(const std::string& name);

// Empty if it is not set.
std::string environment(const char* name);
void prepend(const char* name, const std::string& item, char separator);
void preload_tracer();
// Where the tracer would record.
std::filesystem::path trace_folder();

}  // namespace weft::cli
