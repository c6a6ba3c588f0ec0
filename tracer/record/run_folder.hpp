// Finds or makes the folder of this process's run.
#pragma once

#include <string>

#include "tracer/record/launch.hpp"

namespace weft::record {

// Absolute, with any missing parents made. Throws std::system_error.
std::string make_folder(const std::string& path);

// Joins the launch's run in `trace_folder`, and returns the path that this process's files start
// with. The first stream's file then exists, empty: it is the claim that keeps a later launch with
// the same key out. Throws std::system_error.
std::string join_run(const std::string& trace_folder, const Launch& launch);

// Lets the jobs that another launch spawns find this run.
void open_run_to(const std::string& process_stem, const Launch& launch);

std::string stream_stem(const std::string& process_stem, int thread);

}  // namespace weft::record
