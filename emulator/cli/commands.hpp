// The commands of `weft`, apart from the parsing of their arguments in main.cpp.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "emulator/read/poll_folding.hpp"

namespace weft::cli {

struct ConvertArguments {
  std::string trace, output, clock_offsets;
  std::vector<std::string> views;
  int workers = 0;
  int64_t poll_gap = default_poll_gap;
  bool all_models = false, breakdowns = false;
};
void convert(const ConvertArguments& arguments, Anomalies& anomalies);

struct DumpArguments {
  std::string trace;
  bool summary = false, messages = false, collectives = false, communicators = false,
       datatypes = false;
};
void dump(const DumpArguments& arguments, Anomalies& anomalies);

struct ExportArguments {
  std::string trace, format, output;
};
void export_trace(const ExportArguments& arguments, Anomalies& anomalies);

void events();

struct RunArguments {
  std::map<std::string, std::string> settings;  // By the name of the variable.
  std::vector<std::string> command;
  bool uses_llvm_openmp = false;
};
// Becomes the command. Returns, with a shell's exit status, only if that cannot be started.
int run(const RunArguments& arguments);

}  // namespace weft::cli
