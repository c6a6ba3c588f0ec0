// The commands of `weft`, apart from the parsing of their arguments in main.cpp.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "emulator/analysis/replay/machine.hpp"
#include "emulator/read/poll_folding.hpp"
#include "emulator/read/selection.hpp"

namespace weft::cli {

struct ConvertArguments {
  std::string trace, output, clock_offsets;
  std::vector<std::string> views;
  int threads = 0;
  int64_t poll_gap = default_poll_gap;
  bool all_models = false, breakdowns = false, compresses = false;
  Selection selection;
};
void convert(const ConvertArguments& arguments, Workers& workers, Anomalies& anomalies);

struct DumpArguments {
  std::string trace;
  bool summary = false, messages = false, collectives = false, communicators = false,
       datatypes = false;
};
void dump(const DumpArguments& arguments, Anomalies& anomalies);

struct AnswerStyle {
  bool is_json = false, is_markdown = false;
  size_t most_rows = 10;
};

struct ReportArguments {
  std::string trace, html, clock_offsets;
  int threads = 0;
  Selection selection;
  AnswerStyle style;
};
void report(const ReportArguments& arguments, Workers& workers, Anomalies& anomalies);

struct InspectArguments {
  std::string trace, clock_offsets;
  std::optional<int64_t> at;
  Selection selection;
  bool lists_all = false;
  AnswerStyle style{.most_rows = 16};
};
void inspect(const InspectArguments& arguments, Anomalies& anomalies);

struct DiffArguments {
  std::vector<std::string> base, changed;
  std::string html;
  std::optional<double> fail_above;
  AnswerStyle style{.most_rows = 5};
};
// False if the gate is to fail.
bool diff(const DiffArguments& arguments, Anomalies& anomalies);

struct ReplayArguments {
  std::string trace, output, machine_file, clock_offsets;
  bool is_ideal = false, keeps_all_dependences = false;
  std::vector<replay::Setting> settings, sweep;
  int64_t cores = 0;
  AnswerStyle style;
};
void predict(const ReplayArguments& arguments, Anomalies& anomalies);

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
