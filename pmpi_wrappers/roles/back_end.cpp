// One ABI's back end: the generated wrappers, and the roles that they are made of.
#include "pmpi_wrappers/back_end.hpp"

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/roles/amounts.hpp"
#include "pmpi_wrappers/roles/communicators.hpp"
#include "pmpi_wrappers/roles/datatypes.hpp"
#include "pmpi_wrappers/roles/instances.hpp"
#include "pmpi_wrappers/roles/life_cycle.hpp"
#include "pmpi_wrappers/roles/point_to_point.hpp"
#include "pmpi_wrappers/roles/requests.hpp"
#include "pmpi_wrappers/roles/windows_and_files.hpp"
#include "pmpi_wrappers/symbols.hpp"
#include "tracer/format/platform.hpp"

namespace weft::pmpi::WEFT_ABI {
namespace {

template <class Wrapper>
Wrapper* next_as(Wrapper* /*wrapper*/, size_t symbol) {
  return reinterpret_cast<Wrapper*>(next_definitions[symbol].load(std::memory_order_relaxed));
}

template <class... Roles>
auto pass_on(auto call, Roles&... roles) {
  auto result = call();
  [[maybe_unused]] const auto amend = [&](auto& role) {
    if constexpr (requires { role.amend(result); }) result = role.amend(result);
  };
  (amend(roles), ...);
  return result;
}

// MPI_Error_class would raise an error of its own for a code that a callback has made up.
uint32_t error_class_of(int code) {
  constexpr int made_by_program = 0x40000000, class_bits = 0x7f;
  if (is_mpich() && (code & made_by_program) == 0) code &= class_bits;
  switch (code) {
#define WEFT_ERROR(name, number, ...) \
  case name:                          \
    return number;
#include "tracer/events/mpi_errors.def"
    default:
      return 0;
  }
}

[[gnu::noinline]] void note_failure(int code) {
  record::append_fact(event::Failed{code});
  record::append_fact(event::ErrorClass{error_class_of(code)});
}

// For a function without roles.
int checked(const Call& call, int result) {
  if (result != MPI_SUCCESS && call.wants_details()) note_failure(result);
  return result;
}

template <class... Roles>
int finish(int result, Roles&... roles) {
  [[maybe_unused]] const auto tell = [&](auto& role) {
    if constexpr (record::EachFact out; requires { role.after(out, result); }) {
      role.after(out, result);
    } else {
      role.after(result);
    }
  };
  (tell(roles), ...);
  if (result != MPI_SUCCESS) note_failure(result);
  return result;
}

template <Function function, class... Roles>
int finish_quickly(QuickCall<function>& call, int result, Roles&... roles) {
  const auto add_results = [&]([[maybe_unused]] record::Batch& out) {
    (roles.after(out, MPI_SUCCESS), ...);
  };
  if (__builtin_expect(result == MPI_SUCCESS, 1) && call.try_leave(add_results)) [[likely]]
    return MPI_SUCCESS;
  begin_slow_exit(function, call.outer_scope);
  finish(result, roles...);
  end_slow_exit(function, call.outer_scope);
  return result;
}

#include WEFT_WRAPPERS

constexpr const char* required_queries[] = {
#define WEFT_QUERY(name, ...) "PMPI_" #name,
#define WEFT_OPTIONAL_QUERY(...)
#include "pmpi_wrappers/roles/queries.def"
};

}  // namespace

extern constinit const BackEnd back_end;
constinit const BackEnd back_end{&platform::WEFT_ABI, required_queries, wrapper_of,
                                 world_is_running,    describe_world,   notice_unseen_end,
                                 error_class_of};

}  // namespace weft::pmpi::WEFT_ABI
