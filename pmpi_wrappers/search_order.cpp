#include "pmpi_wrappers/search_order.hpp"

#include <dlfcn.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>
#include <string>

#include "tracer/format/platform.hpp"

namespace weft::pmpi {
namespace {

size_t hash_of(std::string_view text) { return std::hash<std::string_view>{}(text); }
std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// One call of dlopen.
struct Opening {
  size_t path_hash;
  int flags;
  char file[116];

  bool has(int flag) const { return (flags & flag) != 0; }
};

// The lock of the loader's list guards these.
constinit std::array<Opening, 1024> openings{};
constinit size_t opening_count = 0, libraries_at_start = 0;

// A thread counts as opening until it comes here again, or until the deadline.
constexpr time_t longest_opening_seconds = 5;
constinit std::atomic<int> opening_threads = 0;
constinit std::atomic<time_t> opening_deadline = 0;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_opening = false;

std::span<Opening> noted_openings() { return std::span(openings).first(opening_count); }

void forget_openings(auto is_stale) {
  const std::span<Opening> noted = noted_openings();
  opening_count = std::remove_if(noted.begin(), noted.end(), is_stale) - noted.begin();
}

// Other libraries' constructors can run before this one, and open more.
[[gnu::constructor]] void count_libraries_at_start() {
  with_list_locked([] {
    if (libraries_at_start == 0) for_each_library([](const Library&) { ++libraries_at_start; });
  });
}

bool is_same_file(const std::string& left, const char* right) {
  struct stat first {};
  struct stat second {};
  return stat(left.c_str(), &first) == 0 && stat(right, &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

// An MPI that is loaded as libmpi.so.40 may be opened again as libmpi.so.
bool is_link_to_mpi(std::string_view file, const Library& library) {
  if (!file.starts_with("libmp") || !library.defines(platform::mpi_mark)) return false;
  const std::string_view path = library.path();
  return is_same_file(std::string(path.substr(0, path.rfind('/') + 1)).append(file),
                      library.path());
}

const Library* opened_by(const Libraries& all, const Opening& opening) {
  const Library* namesake = nullptr;
  for (const Library& library : all) {
    if (!library.is_named(opening.file) && !is_link_to_mpi(opening.file, library)) continue;
    if (hash_of(library.path()) == opening.path_hash) return &library;
    if (namesake == nullptr) namesake = &library;
  }
  return namesake;
}

Libraries joined(Libraries first, const Libraries& second) {
  for (const Library& library : second) {
    if (!first.contains(library)) first.push_back(library);
  }
  return first;
}

}  // namespace

void note_opening(const char* name, int flags) {
  count_libraries_at_start();
  if (!is_opening) ++opening_threads;
  is_opening = true;
  opening_deadline = std::time(nullptr) + longest_opening_seconds;

  Opening opening{hash_of(name), flags, {}};
  file_name(name).copy(opening.file, sizeof opening.file - 1);
  with_list_locked([&opening, name] {
    bool is_loaded = false;
    for_each_library([&](const Library& library) { is_loaded |= library.is_named(name); });
    const auto has_same_path = [&](const Opening& old) {
      return old.path_hash == opening.path_hash;
    };
    if (!is_loaded) forget_openings(has_same_path);
    const bool is_news = std::ranges::none_of(noted_openings(), [&](const Opening& old) {
      return has_same_path(old) && (old.has(RTLD_GLOBAL) || !opening.has(RTLD_GLOBAL));
    });
    // The last places are kept for the openings that change the order most.
    const size_t room = openings.size() - (opening.has(RTLD_GLOBAL | RTLD_DEEPBIND) ? 0 : 256);
    if (is_news && opening_count < room && (is_loaded || !opening.has(RTLD_NOLOAD)))
      openings[opening_count++] = opening;
  });
}

bool may_be_opening_elsewhere() {
  if (is_opening) --opening_threads;
  is_opening = false;
  return opening_threads > 0 && std::time(nullptr) < opening_deadline;
}

void forget_closed_openings(const Libraries& all) {
  if (may_be_opening_elsewhere()) return;
  std::vector<size_t> files;
  for (const Library& library : all) files.push_back(hash_of(file_name(library.path())));
  forget_openings([&](const Opening& opening) {
    return std::ranges::count(files, hash_of(opening.file)) == 0 &&
           opened_by(all, opening) == nullptr;
  });
}

bool is_from_start(const Libraries& all, const Library& library) {
  count_libraries_at_start();
  return static_cast<size_t>(&library - all.data()) < libraries_at_start;
}

Libraries next_from_start(const Libraries& all) {
  Libraries earlier, next;
  for_each_earlier_library([&](const Library& library) { earlier.push_back(library); });
  for (const Library& library : all) {
    if (is_from_start(all, library) && !earlier.contains(library)) next.push_back(library);
  }
  return next;
}

// A caller that was bound at once never sees the libraries that became global after it.
Libraries search_order(const Libraries& all, const Library* caller) {
  Libraries global = next_from_start(all), own;
  bool seeks_caller = caller != nullptr && !is_from_start(all, *caller);
  for (const Opening& opening : noted_openings()) {
    const bool matters = seeks_caller || opening.has(RTLD_GLOBAL);
    const Library* root = matters ? opened_by(all, opening) : nullptr;
    if (root == nullptr) continue;
    const Libraries scope = all.scope_of(*root);
    const bool has_caller = seeks_caller && scope.contains(*caller);
    if (has_caller && opening.has(RTLD_DEEPBIND)) return joined(scope, global);
    if (has_caller && (opening.has(RTLD_NOW) || caller->is_bound_at_once()))
      return joined(global, scope);
    if (opening.has(RTLD_GLOBAL)) global = joined(global, scope);
    if (has_caller) own = scope;
    seeks_caller = seeks_caller && !has_caller;
  }
  return joined(global, own);
}

}  // namespace weft::pmpi
