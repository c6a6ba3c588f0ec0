// Samples each thread's stack from a signal, which a timer on the thread's CPU time sends.
//
// The program must not notice. So the timer runs only while the signal can be handled at once, on a
// stack with room for it; and a program that wants the signal gets it.
#pragma once

#include <csignal>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): it has no hook.
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* before);

namespace weft::record {

// It is ignored by default, so one that outlives an exec does no harm.
constexpr int sample_signal = SIGURG;

// These two may be called again. The first reads the thread's signal mask, so it must not be
// Undisturbed.
void start_sampling() noexcept;
void stop_sampling() noexcept;
void stop_sampling_in_child() noexcept;
void give_up_samples() noexcept;  // In the handler, on a thread that cannot store them.
// Why samples are missing, or empty. At the end of the process it also looks at running threads.
const char* reason_for_missing_samples(bool is_at_end) noexcept;

// The rest is for the hooks.

// Around a change of the thread's signal mask.
void before_blocking_sample_signal() noexcept;
void after_unblocking_sample_signal() noexcept;
// Answers the program's sigaction for the signal, unless the C library must.
bool answer_sigaction(const struct sigaction* action, struct sigaction* before) noexcept;
// Hides the sampler's own stack from `change`, which is sigaltstack.
int change_signal_stack(const stack_t* stack, stack_t* before,
                        int (*change)(const stack_t*, stack_t*)) noexcept;

}  // namespace weft::record
