#include "pmpi_wrappers/gpu_libraries.hpp"

#include <algorithm>
#include <atomic>

#include "pmpi_wrappers/loaded_mpi.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::pmpi {
namespace {

constexpr std::array names = {"libcudart.so",    "libcuda.so", "libamdhip64.so",
                              "libze_loader.so", "libsycl.so", "libOpenCL.so"};
constinit std::array<std::atomic<bool>, names.size()> is_passed_over{};

}  // namespace

void note_gpu_libraries() {
  const record::Undisturbed undisturbed;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_passed_over[i] || !record::is_loaded(names[i])) continue;
    const auto is_it = [&](const Library& library) {
      return std::string_view(library.path()).find(names[i]) != std::string_view::npos;
    };
    bool is_programs = false;
    with_libraries([&](const Libraries& all) {
      const Library* mpi = traced_library();
      is_programs = std::ranges::any_of(all.scope_of(all.front(), mpi), is_it) || mpi == nullptr ||
                    std::ranges::none_of(all.scope_of(*mpi), is_it);
    });
    if (is_programs) return record::describe({{format::attribute::gpu_library, names[i]}});
  }
}

void pass_over_gpu_libraries() {
  for (size_t i = 0; i < names.size(); ++i) is_passed_over[i] = record::is_loaded(names[i]);
}

}  // namespace weft::pmpi
