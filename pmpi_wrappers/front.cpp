// Decides, at each symbol's first call, where that symbol leads.
#include <dlfcn.h>
#include <link.h>

#include "pmpi_wrappers/back_end.hpp"
#include "pmpi_wrappers/bindings.hpp"
#include "pmpi_wrappers/filter.hpp"
#include "pmpi_wrappers/loaded_mpi.hpp"
#include "pmpi_wrappers/symbols.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

extern "C" {
extern std::atomic<void*> weft_slots[std::size(weft::pmpi::symbols)];
void* weft_bind(size_t index, void* site) noexcept;
}

namespace weft::pmpi {

std::atomic<void*> next_definitions[std::size(symbols)];

namespace {

using mpi::Function;

std::atomic<bool> met_unknown_mpi;

// With libtrace.so preloaded twice, the later copy only passes calls on.
bool is_first_copy() { return is_inside_weft(dlsym(RTLD_DEFAULT, "weft_version")); }

// A program without MPI may test a weak reference to learn whether there is one, and finds ours.
int answer_no(int* flag) { return *flag = 0; }
int answer_unsupported() { return 16; }  // An error class in every MPI, and MPI_ERR_OTHER in some.

void* stand_in_for(const Symbol& symbol) {
  if (symbol.function == Function::MPI_Initialized_ ||
      symbol.function == Function::MPI_Finalized_) {
    return reinterpret_cast<void*>(answer_no);
  }
  record::notice(symbol.name, std::string("the program calls ") + symbol.name +
                                  ", which no loaded MPI defines; the call fails");
  return reinterpret_cast<void*>(answer_unsupported);
}

// A tool that comes before libtrace.so calls PMPI_ functions, past us.
void report_earlier_tool() {
  for (const Symbol& symbol : symbols) {
    if (symbol.language != Language::c) continue;
    void* first = dlsym(RTLD_DEFAULT, symbol.name);
    if (is_inside_weft(first)) continue;
    Dl_info file{};
    ElfW(Sym)* entry = nullptr;
    dladdr1(first, &file, reinterpret_cast<void**>(&entry), RTLD_DL_SYMENT);
    // An undefined entry is only the executable's own jump to the function.
    if (entry == nullptr || entry->st_shndx == SHN_UNDEF) continue;
    record::notice("earlier tool",
                   std::string(file.dli_fname) + " defines " + symbol.name +
                       " ahead of libtrace.so, so the calls that it takes go unrecorded; if it is "
                       "preloaded, put libtrace.so first in LD_PRELOAD");
    return;
  }
}

// Null if each call must go through begin_binding_call.
void* target_of(size_t index, void* next) {
  const Symbol& symbol = symbols[index];
  if (!is_first_copy()) return next;
  const BackEnd* back_end = fitting_back_end();
  if (back_end == nullptr) {
    met_unknown_mpi = true;
    record::notice("unknown MPI", "this libtrace.so has no back end for the MPI in " +
                                      file_at(next) + "; calls pass through unrecorded");
    return next;
  }
  static std::atomic_flag checked;
  if (!checked.test_and_set()) report_earlier_tool();
  if (mpi::spec_of(symbol.function).kind == mpi::Kind::quiet && !is_selected(symbol.function)) {
    return next;
  }
  if (symbol.language == Language::fortran) return adopt_bindings(next) ? nullptr : next;
  if (void* wrapper = back_end->wrapper_of(index)) return wrapper;
  record::notice("newer MPI",
                 std::string(symbol.name) +
                     " is newer than the MPI that weft was built with, so the messages "
                     "of such calls go unrecorded; build weft with this MPI");
  return nullptr;
}

// An empty result must not pass in silence.
[[gnu::destructor]] void report_unseen_mpi() {
  if (record::state() != record::State::idle || !record::is_loaded("libmpi") || met_unknown_mpi ||
      !is_first_copy())
    return;
  const auto initialized = reinterpret_cast<int (*)(int*)>(mpi_symbol_at_exit("PMPI_Initialized"));
  int was_started = 0;
  if (initialized == nullptr || initialized(&was_started) != 0 || was_started == 0) return;
  record::notice("unseen MPI",
                 "the program used MPI, but no call came through libtrace.so and nothing was "
                 "recorded. It may look MPI functions up with dlsym, or call them through a tool "
                 "that comes earlier in LD_PRELOAD");
}

}  // namespace
}  // namespace weft::pmpi

// Threads that race here come to the same answer.
void* weft_bind(size_t index, void* site) noexcept {
  using namespace weft::pmpi;
  static std::atomic<bool> is_binding[std::size(symbols)];
  if (is_binding[index]) return begin_binding_call(index, site);
  const weft::record::Undisturbed undisturbed;
  void* next = next_definition(symbols[index].name, site);
  if (next == nullptr) return stand_in_for(symbols[index]);
  next_definitions[index] = next;
  if (void* target = target_of(index, next)) return weft_slots[index] = target;
  is_binding[index] = true;
  return begin_binding_call(index, site);
}
