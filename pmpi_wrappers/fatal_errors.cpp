#include "pmpi_wrappers/fatal_errors.hpp"

#include <algorithm>
#include <charconv>
#include <cstdarg>

#include "pmpi_wrappers/loaded_mpi.hpp"
#include "tracer/events/mpi_functions.hpp"
#include "tracer/record/append.hpp"
#include "tracer/record/deaths.hpp"

namespace weft::pmpi {
namespace {

bool is_in_a_call() {
  return record::writer.scope != 0 && record::writer.scope < mpi::function_limit &&
         traced_back_end() != nullptr;
}

// Open MPI calls its fatal handler through an object, which has a pointer for each kind of handle.
// Each gets the handle, the code, the name of the call and a null.
constexpr std::array open_mpis_handlers = {"ompi_mpi_errors_are_fatal_comm_handler",
                                           "ompi_mpi_errors_are_fatal_win_handler",
                                           "ompi_mpi_errors_are_fatal_file_handler"};
using Handler = void(void* handle, int* code, ...);
constinit std::array<Handler*, open_mpis_handlers.size()> next_handlers{};

template <size_t index>
void handle_fatal_error(void* handle, int* code, ...) {
  va_list rest;
  va_start(rest, code);
  const char* call = va_arg(rest, const char*);
  va_end(rest);
  if (code != nullptr) record::note_death({0, traced_back_end()->error_class_of(*code)});
  next_handlers[index](handle, code, call, nullptr);
}

}  // namespace

// "Abort(67783174) on node 2 (rank 2 in comm 0): Fatal error in internal_Send: Invalid rank, ..."
void notice_fatal_message(const FILE* stream, std::string_view text) {
  if (stream != stderr || !is_in_a_call()) return;
  constexpr std::string_view abort = "Abort(";
  text = text.substr(0, 256);
  const size_t start = text.find(abort);
  const bool is_of_handler = text.find("Fatal error in ") != std::string_view::npos;
  if (!is_of_handler &&
      (start == std::string_view::npos || text.find(") on node ", start) == std::string_view::npos))
    return;
  int code = 0;
  if (is_of_handler && start != std::string_view::npos)
    std::from_chars(text.data() + start + abort.size(), text.data() + text.size(), code);
  record::note_death({0, traced_back_end()->error_class_of(code)});
}

void watch_fatal_handler() {
  constexpr size_t words_to_search = 32;  // The object is padded to more.
  constexpr std::array<Handler*, 3> hooks = {handle_fatal_error<0>, handle_fatal_error<1>,
                                             handle_fatal_error<2>};
  auto** object = static_cast<void**>(mpi_object("ompi_mpi_errors_are_fatal"));
  for (size_t i = 0; object != nullptr && i < hooks.size(); ++i) {
    void* handler = mpi_function(open_mpis_handlers[i]);
    if (handler == nullptr) continue;
    next_handlers[i] = reinterpret_cast<Handler*>(handler);
    std::replace(object, object + words_to_search, handler, reinterpret_cast<void*>(hooks[i]));
  }
}

}  // namespace weft::pmpi
