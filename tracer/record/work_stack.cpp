#include "tracer/record/work_stack.hpp"

#include <array>

#include "tracer/format/pages.hpp"

// In other_stack.S.
extern "C" void weft_call_on_stack(void* argument, void (*function)(void*), void* top);

namespace weft::record {
namespace {

using WorkStack = std::array<std::byte, 64 << 10>;
[[gnu::tls_model("initial-exec")]] constinit thread_local WorkStack* work_stack = nullptr;

}  // namespace

void call_on_work_stack(void (*function)(void*), void* argument) noexcept {
  if (work_stack == nullptr) work_stack = map_pages<WorkStack>();
  if (work_stack != nullptr) weft_call_on_stack(argument, function, work_stack->end());
}

void release_work_stack() noexcept { unmap_pages(work_stack); }

}  // namespace weft::record
