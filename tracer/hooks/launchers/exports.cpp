#include "tracer/hooks/launchers/exports.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

#include "tracer/format/loader_paths.hpp"
#include "tracer/format/variables.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/words.hpp"

namespace weft::launchers {
namespace {

constexpr const char* preload = "LD_PRELOAD";
constexpr const char* library_path = "LD_LIBRARY_PATH";

std::string absolute(const std::string& path) {
  char here[PATH_MAX];
  if (path.empty() || path[0] == '/' || getcwd(here, sizeof here) == nullptr) return path;
  return here + ("/" + path);
}

std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// As the loader found it: a link may be there to avoid a path that LD_PRELOAD cannot hold.
std::string tracer_path() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(tracer_path), &self);
  return absolute(self.dli_fname);
}

bool is_tracer(const std::string& item) { return file_name(item) == file_name(tracer_path()); }

// Then LD_PRELOAD has the file's name alone, and LD_LIBRARY_PATH its folder.
bool needs_library_path() { return !loader::fits_in_preload(tracer_path()); }

std::vector<std::string> preloaded() {
  const char* list = std::getenv(preload);
  return record::split(list != nullptr ? list : "", " :");
}

// What precedes the tracer must stay before it, and `weft run --openmp` adds libomp after it.
std::string with_tracer(const std::string& list) {
  const std::vector<std::string> theirs = record::split(list, " :");
  if (std::ranges::any_of(theirs, is_tracer)) return list;
  std::vector<std::string> items;
  for (const std::string& item : preloaded()) {
    if (std::ranges::none_of(items, is_tracer) || item.starts_with("libomp.so"))
      items.push_back(item);
  }
  items.insert(items.end(), theirs.begin(), theirs.end());
  return record::join(items, ':');
}

std::string with_tracers_folder(const std::string& list) {
  const std::string path = tracer_path();
  const std::string folder = path.substr(0, path.rfind('/'));
  if ((list + ":").starts_with(folder + ":")) return list;
  return list.empty() ? folder : folder + ":" + list;
}

}  // namespace

// The launcher may be a script, and bash's own setenv does not work before its main.
void set_variable(const std::string& name, const std::string& value) {
  const auto set = reinterpret_cast<decltype(&setenv)>(dlsym(RTLD_NEXT, "setenv"));
  if (set != nullptr) set(name.c_str(), value.c_str(), 1);
}

void make_preload_absolute() {
  std::vector<std::string> items = preloaded();
  if (std::ranges::none_of(items, is_tracer) || needs_library_path()) return;
  std::ranges::replace_if(items, is_tracer, tracer_path());
  set_variable(preload, record::join(items, ':'));
}

void make_trace_folder_absolute() {
  const auto folder = record::folder_setting(variable::dir, variable::ovni_dir);
  set_variable(variable::dir.name, absolute(folder.value_or(std::string(variable::dir.fallback))));
}

std::vector<std::string> names_to_export() {
  std::vector<std::string> names = {preload, variable::ovni_tmpdir};
  if (needs_library_path()) names.emplace_back(library_path);
  for (const variable::Spec& setting : variable::all) names.emplace_back(setting.name);
  std::erase_if(names, [](const std::string& name) { return !std::getenv(name.c_str()); });
  return names;
}

bool is_exported(const std::string& name) {
  const std::vector<std::string> names = names_to_export();
  return std::ranges::find(names, name) != names.end();
}

std::string value_for_ranks(const std::string& name, const std::string& value) {
  if (name == preload) return with_tracer(value);
  if (name == library_path && needs_library_path()) return with_tracers_folder(value);
  if (name == variable::dir.name) return absolute(value);
  return value;
}

std::string assignment_for_ranks(const std::string& word) {
  const size_t equals = word.find('=');
  if (equals == std::string::npos) return word;
  const std::string name = word.substr(0, equals);
  return name + "=" + value_for_ranks(name, word.substr(equals + 1));
}

std::string adopt_assignment(const std::string& word) {
  std::string assignment = assignment_for_ranks(word);
  const size_t equals = assignment.find('=');
  const std::string name = assignment.substr(0, equals);
  if (equals != std::string::npos && is_exported(name))
    set_variable(name, assignment.substr(equals + 1));
  return assignment;
}

}  // namespace weft::launchers
