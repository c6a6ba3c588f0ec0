// A stack for the tracer's work in signal handlers and fibres, whose own may be small.
#pragma once

namespace weft::record {

// For a busy thread that takes no signals. It does nothing if there is no memory.
void call_on_work_stack(void (*function)(void*), void* argument) noexcept;

template <class Work>
void on_work_stack(Work work) {
  call_on_work_stack([](void* own) { (*static_cast<Work*>(own))(); }, &work);
}

// At the thread's end.
void release_work_stack() noexcept;

}  // namespace weft::record
