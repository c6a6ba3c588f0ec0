#include "pmpi_wrappers/missed_calls.hpp"

#include <algorithm>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/front.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {
namespace {

constinit std::atomic<bool> has_deep_plugin = false;

bool is_recordable(const Symbol* symbol) {
  return symbol != nullptr && mpi::spec_of(symbol->function).kind != mpi::Kind::quiet;
}

// The files of the MPIs that say that they have been started, apart from `except`.
std::vector<std::string> started_mpis(const Library* except) {
  std::vector<std::pair<std::string, void*>> questions;
  with_libraries([&](const Libraries& all) {
    for (const Library& library : all) {
      void* question = library.definition("PMPI_Initialized");
      if (question != nullptr && (except == nullptr || library != *except))
        questions.emplace_back(library.path(), question);
    }
  });
  std::vector<std::string> started;
  for (const auto& [path, question] : questions) {
    int was_started = 0;
    if (reinterpret_cast<int (*)(int*)>(question)(&was_started) == 0 && was_started != 0)
      started.push_back(path);
  }
  return started;
}

void report_unseen_mpi() {
  if (report_openshmem()) return;  // It starts Open MPI by itself.
  if (has_passed_calls_through() || !record::is_loaded("libmpi") || !is_first_copy()) return;
  if (started_mpis(nullptr).empty()) return;
  record::report_gap("unseen MPI",
                     "the program used MPI, but no call came through libtrace.so and nothing was "
                     "recorded. It may look MPI functions up with dlsym, or call them "
                     "through a tool that comes earlier in LD_PRELOAD");
}

void report_deep_second_mpi() {
  for (const std::string& path : started_mpis(traced_library())) {
    record::notice("untraced MPI", "the program calls a second MPI, " + path +
                                       "; those calls pass through unrecorded");
  }
}

[[gnu::destructor]] void report_at_exit() {
  if (record::state() == record::State::stopped) return;
  if (!has_seen_mpi_start()) return report_unseen_mpi();
  forget_unloaded_libraries();
  report_deep_plugins();
  if (traced_library() != nullptr) traced_back_end()->notice_unseen_end();
}

}  // namespace

bool report_openshmem() {
  if (!record::is_loaded("liboshmem.") && !record::is_loaded("libsma.")) return false;
  const auto starts_openshmem = [](const Library::Import& import) {
    const std::string_view name = import.name;
    return name.starts_with("shmem_init") || name.starts_with("start_pes");
  };
  bool is_used = false;
  with_libraries([&](const Libraries& all) {
    for (const Library& library : all) is_used = is_used || library.any_import(starts_openshmem);
  });
  if (is_used)
    record::report_gap("OpenSHMEM",
                       "the program uses OpenSHMEM, whose calls weft does not record. A trace can "
                       "hold only its calls of MPI, and time in OpenSHMEM counts as running");
  return is_used;
}

void report_earlier_tool() {
  std::string found;
  for_each_earlier_library([&](const Library& library) {
    if (*library.path() == '\0' || !found.empty()) return;  // The executable's are followed.
    const auto* taken = std::ranges::find_if(symbols, [&](const Symbol& symbol) {
      return symbol.language == Language::c && library.defines(symbol.name);
    });
    if (taken != std::end(symbols)) found = std::string(library.path()) + " defines " + taken->name;
  });
  if (found.empty()) return;
  record::report_gap("earlier tool",
                     found +
                         " ahead of libtrace.so, so the calls that it takes go unrecorded; if it "
                         "is preloaded, put libtrace.so first in LD_PRELOAD");
}

void suspect_deep_plugin() { has_deep_plugin = true; }

void report_deep_plugins() {
  if (!has_deep_plugin || !has_seen_mpi_start()) return;
  const record::Undisturbed undisturbed;
  if (record::writer.scope == 0) report_deep_second_mpi();
  const auto passes_by = [](const Library::Import& import) {
    const Symbol* symbol = symbol_named(import.name);
    return is_recordable(symbol) && import.address != nullptr &&
           import.address == mpi_function(symbol->name);
  };
  std::string found;
  with_libraries([&](const Libraries& all) {
    for (const Library& library : all) {
      if (!library.defines(platform::mpi_mark) && library.any_import(passes_by))
        found = library.path();
    }
  });
  if (found.empty()) return;
  record::report_gap("deep plug-in", "the MPI calls of " + found +
                                         " go unrecorded, as it was opened with RTLD_DEEPBIND");
}

}  // namespace weft::pmpi
