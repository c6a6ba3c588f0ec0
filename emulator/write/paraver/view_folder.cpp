#include "emulator/write/paraver/view_folder.hpp"

#include <fstream>
#include <regex>

#include "emulator/files/output_file.hpp"
#include "emulator/files/output_target.hpp"
#include "emulator/read/extrae/numbering.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {
namespace {

constexpr std::array all_views = {"mpi",
                                  "thread",
                                  "cpu",
                                  "tasks",
                                  "critical-path",
                                  "nosv-breakdown",
                                  "nanos6-breakdown",
                                  "openmp-breakdown"};
// Paraver drops it when it saves a configuration, which is then the user's own.
constexpr std::string_view cfg_mark = "# Written by weft for run ";

bool has_line_with(const fs::path& path, std::string_view text) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return false;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.find(text) != std::string::npos) return true;
  }
  return false;
}

// Neither Extrae nor ovniemu writes such a header. weft stores it plain even in a .prv.gz.
bool is_by_weft(const fs::path& prv) {
  static const std::regex header(R"(#Paraver \(\d\d/\d\d/\d{4} at \d\d:\d\d\):\d{20}_ns)");
  std::error_code error;
  std::string start(100, '\0');
  if (fs::is_regular_file(prv, error)) std::ifstream(prv).read(start.data(), std::ssize(start));
  return std::regex_search(start, header);
}

}  // namespace

ViewFolder::ViewFolder(fs::path path, const Trace& trace)
    : path_(std::move(path)), run_(identity_of(trace)), lock_(path_) {
  for (const std::string view : all_views) {
    if (!is_of_another_run(view)) continue;
    held_another_run_ = true;
    for (const char* suffix : {".prv", ".prv.gz", ".pcf", ".row"})
      remove_stale_output(path_ / (view + suffix));
    if (view == "mpi") remove_stale_output(path_ / unmatched_file);
    if (view == "tasks") remove_stale_output(path_ / "tasks.dot");
    remove_other_cfgs(path_ / "cfg" / view);
  }
  write_file(path_ / "weft-run.txt",
             fmt::format("The timelines in this folder are of {}, {}\n",
                         printable(fs::weakly_canonical(trace.folder).filename().string()),
                         printable(describe(run_))));
}

bool ViewFolder::is_of_another_run(const std::string& view) const {
  return (is_by_weft(path_ / (view + ".prv")) || is_by_weft(path_ / (view + ".prv.gz"))) &&
         !has_line_with(path_ / (view + ".pcf"),
                        fmt::format("{:<10} weft run {}", extrae::run_identity, run_.id));
}

void ViewFolder::remove_other_cfgs(const fs::path& folder) const {
  std::error_code error;
  const std::vector<fs::path> entries(fs::directory_iterator(folder, error), {});
  for (const fs::path& entry : entries) {
    if (fs::is_directory(fs::symlink_status(entry))) remove_other_cfgs(entry);
    if (entry.extension() == ".cfg" && has_line_with(entry, cfg_mark)) fs::remove(entry);
  }
  if (fs::is_directory(fs::symlink_status(folder, error))) fs::remove(folder, error);  // If empty.
}

std::string ViewFolder::run_section() const {
  return pcf_event_type(extrae::run_identity, "weft " + describe(run_));
}

void ViewFolder::write_pcf(const std::string& view, std::string_view sections) const {
  write_file(path_ / (view + ".pcf"), pcf_options().append(sections) + run_section());
}

void ViewFolder::write_cfg(const std::string& name, const std::string& text) const {
  write_file(path_ / "cfg" / (name + ".cfg"), fmt::format("{}\n{}{}\n", text, cfg_mark, run_.id));
}

}  // namespace weft
