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
// Why the loader cannot preload the tracer from this installation; empty if it can.
std::string obstacle_to_preloading();
// Refuses if there is such an obstacle.
void preload_tracer();
bool tracer_is_preloaded();
// Where the tracer would record.
std::filesystem::path trace_folder();

}  // namespace weft::cli
