#include "emulator/cli/installation.hpp"

#include "emulator/read/input_file.hpp"
#include "emulator/read/problems.hpp"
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

void preload_tracer() {
  const fs::path library = installed("lib/libtrace.so");
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", library.parent_path(), ':');
  prepend("LD_PRELOAD", has_space ? library.filename() : library, ':');
}

fs::path trace_folder() {
  std::string folder = environment(variable::dir.name);
  if (folder.empty()) folder = environment("OVNI_TRACEDIR");
  return folder.empty() ? variable::dir.fallback : folder;
}

}  // namespace weft::cli
