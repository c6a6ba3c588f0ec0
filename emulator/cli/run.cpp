// weft run
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "emulator/cli/commands.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

namespace fs = std::filesystem;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void prepend(const char* name, const std::string& item, char separator) {
  const std::string others = environment(name);
  setenv(name, (others.empty() ? item : item + separator + others).c_str(), 1);
}

void preload_tracer() {
  const fs::path library =
      fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib/libtrace.so";
  if (!fs::exists(library)) throw Refusal("{} is missing from this installation", library.string());
  // LD_PRELOAD splits at spaces, and LD_LIBRARY_PATH does not.
  const bool has_space = library.string().find(' ') != std::string::npos;
  if (has_space) prepend("LD_LIBRARY_PATH", library.parent_path(), ':');
  prepend("LD_PRELOAD", has_space ? library.filename() : library, ':');
}

}  // namespace

int run(const RunArguments& arguments) {
  for (const auto& [name, value] : arguments.settings) setenv(name.c_str(), value.c_str(), 1);
  // Ranks may start in another folder.
  const std::string folder = environment(variable::dir.name);
  setenv(variable::dir.name, fs::absolute(folder.empty() ? variable::dir.fallback : folder).c_str(),
         1);
  preload_tracer();

  std::vector<std::string> words = arguments.command;
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execvp(pointers[0], pointers.data());
  const int error = errno;
  fmt::print(stderr, "weft: cannot run {}: {}\n", words[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

}  // namespace weft::cli
