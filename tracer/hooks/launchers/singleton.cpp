#include "tracer/hooks/launchers/singleton.hpp"

#include <dirent.h>

#include <cstdlib>
#include <memory>
#include <optional>

#include "tracer/format/layout.hpp"
#include "tracer/format/variables.hpp"
#include "tracer/hooks/launchers/exports.hpp"
#include "tracer/record/launch.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::launchers {
namespace {

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// The singleton may have changed its working directory, so its open stream says where it records.
std::optional<std::string> parents_trace_folder() {
  const std::string descriptors = "/proc/" + std::to_string(getppid()) + "/fd/";
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(descriptors.c_str()), closedir);
  if (!listing) return std::nullopt;
  while (const dirent* entry = readdir(listing.get())) {
    const std::string file = record::read_link((descriptors + entry->d_name).c_str());
    if (!file.ends_with(format::stream_suffix)) continue;
    const std::string run = folder_of(file);
    if (format::run_number(run.substr(run.rfind('/') + 1))) return folder_of(run);
  }
  return std::nullopt;
}

}  // namespace

void follow_singleton(const char* key_variable) {
  set_variable(key_variable, record::key_of_parents_launch());
  if (const auto folder = parents_trace_folder()) set_variable(variable::dir.name, *folder);
  make_trace_folder_absolute();
}

}  // namespace weft::launchers
