#include "emulator/doctor/installation.hpp"

#include <dlfcn.h>

#include "emulator/files/input_file.hpp"
#include "emulator/text/refusal.hpp"
#include "tracer/format/loader_paths.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {

fs::path prefix() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path installed(const std::string& name) {
  fs::path path = prefix() / name;
  if (!fs::exists(path)) throw Refusal("{} is missing from this installation", path.string());
  return path;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void prepend(const char* name, const std::string& item, char separator) {
  const std::string others = environment(name);
  setenv(name, (others.empty() ? item : item + separator + others).c_str(), 1);
}

bool tracer_is_preloaded() { return dlsym(RTLD_DEFAULT, "weft_version") != nullptr; }

std::string obstacle_to_preloading() {
  const std::string library = installed("lib/libtrace.so");
  if (loader::fits_in_preload(library) || loader::fits_in_library_path(library) ||
      tracer_is_preloaded())
    return {};
  return fmt::format(
      "neither LD_PRELOAD nor LD_LIBRARY_PATH can hold the path {}. Move the installation to a "
      "path without a colon, a semicolon or a dollar sign, or make a link to the library in such a "
      "path and put the link in LD_PRELOAD",
      library);
}

void preload_tracer() {
  if (const std::string obstacle = obstacle_to_preloading(); !obstacle.empty())
    throw Refusal("{}", obstacle);
  const fs::path library = installed("lib/libtrace.so");
  if (loader::fits_in_preload(library.string())) {
    prepend("LD_PRELOAD", library, ':');
  } else if (!tracer_is_preloaded()) {
    prepend("LD_LIBRARY_PATH", library.parent_path(), ':');
    prepend("LD_PRELOAD", library.filename(), ':');
  }
}

fs::path trace_folder() {
  std::string folder = environment(variable::dir.name);
  if (folder.empty()) folder = environment(variable::ovni_dir);
  return folder.empty() ? variable::dir.fallback : folder;
}

}  // namespace weft::cli
