#include "pmpi_wrappers/filter.hpp"

#include <fnmatch.h>
#include <strings.h>

#include <bitset>

#include "tracer/record/notice.hpp"
#include "tracer/record/settings.hpp"

namespace weft::pmpi {
namespace {

using Selection = std::bitset<mpi::function_limit>;

// A family's name does not reach its quiet functions.
bool matches(const std::string& word, const mpi::FunctionSpec& function) {
  if (strcasecmp(word.c_str(), mpi::spec_of(function.family).name.data()) == 0) {
    return function.kind != mpi::Kind::quiet;
  }
  const std::string_view name = function.name();
  const std::string short_count(name.substr(0, name.size() - (name.ends_with("_c") ? 2 : 0)));
  return fnmatch(word.c_str(), function.text, FNM_CASEFOLD) == 0 ||
         fnmatch(word.c_str(), short_count.c_str(), FNM_CASEFOLD) == 0;
}

Selection named_by(const variable::Spec& setting) {
  Selection named;
  for (const std::string& word : record::list_setting(setting)) {
    Selection found;
    for (size_t id = 1; id < mpi::function_limit; ++id) {
      found[id] = matches(word, mpi::function_specs[id]);
    }
    if (found.none()) {
      record::notice(setting.name, std::string(setting.name) + ": " + word +
                                       " is no MPI function or family, and is ignored");
    }
    named |= found;
  }
  return named;
}

Selection select() {
  Selection selected = ~named_by(variable::exclude);
  for (size_t id = 1; id < mpi::function_limit; ++id) {
    const auto function = static_cast<mpi::Function>(id);
    if (mpi::spec_of(function).kind == mpi::Kind::quiet) selected[id] = false;
    if (starts_mpi(function) || ends_mpi(function)) selected[id] = true;
  }
  return selected | named_by(variable::include);
}

}  // namespace

bool is_selected(mpi::Function function) {
  static const Selection selected = select();
  return selected[static_cast<size_t>(function)];
}

}  // namespace weft::pmpi
