// Closes the calls that an exception, a cancellation or a longjmp leaves. See open_calls.hpp.
#undef _FORTIFY_SOURCE  // It would rename the functions that this file defines.
#include <setjmp.h>
#include <ucontext.h>
#include <unwind.h>

#include <algorithm>
#include <bit>
#include <csignal>

#include "pmpi_wrappers/call.hpp"
#include "pmpi_wrappers/libraries.hpp"
#include "tracer/events/mpi_constants.hpp"
#include "tracer/hooks/next_function.hpp"
#include "tracer/record/file_calls.hpp"
#include "tracer/record/own_code.hpp"
#include "tracer/record/sanitizers.hpp"
#include "tracer/record/undisturbed.hpp"

extern "C" {
_Unwind_Reason_Code weft_leave_frame(int version, _Unwind_Action actions, uint64_t exception_class,
                                     _Unwind_Exception* exception, _Unwind_Context* context);
[[noreturn]] void __longjmp_chk(jmp_buf target, int value) noexcept;
}

WEFT_FIND_NEXT(longjmp);
WEFT_FIND_NEXT(_longjmp);
WEFT_FIND_NEXT(siglongjmp);
WEFT_FIND_NEXT(__longjmp_chk);

namespace weft::pmpi {
namespace {

using Phase = OpenCall::Phase;

void record_abandoned(Code exit) {
  record::append(event::Failed{mpi::abandoned});
  record::append(exit, {});
}

void abandon(const OpenCall& call) {
  if (call.mode == Mode::binding) BindingCall::abandon();
  if (call.mode <= Mode::early) return;
  const bool is_hidden = call.mode < Mode::shown;
  const Code entry = is_hidden ? event::HiddenEntry::code : mpi::spec_of(call.function).entry;
  const Code exit = is_hidden ? event::HiddenExit::code : mpi::spec_of(call.function).exit;
  if (call.phase == Phase::inside ||
      (call.phase == Phase::entering && record::last_call_code() == entry)) {
    record_abandoned(exit);
  } else if (call.phase == Phase::leaving && record::last_call_code() != exit) {
    record::append(exit, {});
  }
}

bool may_be_in_quick_call() {
  return open_calls.depth() == 0 ||
         (open_calls.innermost().mode == Mode::binding && open_calls.innermost().outer_scope == 0);
}

void leave_innermost_call() {
  const uint16_t scope = record::writer.scope;
  if (scope == record::busy) return;  // A signal handler has made the call, which went unrecorded.
  if (may_be_in_quick_call() && scope != 0 && scope < mpi::function_limit) {
    record_abandoned(mpi::function_specs[scope].exit);
    record::set_scope(open_calls.depth() == 0 ? 0 : in_binding);
  } else if (open_calls.depth() > 0) {
    const OpenCall call = open_calls.innermost();
    abandon(call);
    open_calls.pop();
    record::set_scope(call.outer_scope);
  }
}

// A signal handler has interrupted the tracer, and will never return to it.
void resume_recording(bool leaves_a_call) {
  record::drop_unpublished();
  uint16_t scope = 0;
  if (open_calls.depth() > 0) {
    const OpenCall& call = open_calls.innermost();
    scope = call.mode == Mode::binding ? in_binding : static_cast<uint16_t>(call.function);
  }
  if (leaves_a_call && may_be_in_quick_call()) {
    const Code last = record::last_call_code();
    const auto* entered = std::ranges::find(mpi::function_specs, last, &mpi::FunctionSpec::entry);
    if (entered != std::end(mpi::function_specs)) scope = entered - mpi::function_specs;
  }
  record::set_scope(scope);
}

// glibc scrambles the saved stack pointer with a secret of the process, which a known one gives
// away.
[[gnu::noinline]] uint64_t stack_pointer_in(const __jmp_buf_tag* target) {
  jmp_buf here;
  _setjmp(here);
  uint64_t known = 0;
#if defined(__x86_64__)
  asm volatile("mov %%rsp, %0" : "=r"(known));
  const auto saved = [](const __jmp_buf_tag* in) {
    return std::rotr<uint64_t>(in->__jmpbuf[6], 17);
  };
#else
  asm volatile("mov %0, sp" : "=r"(known));
  const auto saved = [](const __jmp_buf_tag* in) { return in->__jmpbuf[13]; };
#endif
  return saved(target) ^ saved(here) ^ known;
}

// NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses as integers.
// What a signal has interrupted, as the kernel has saved it.
#if defined(__x86_64__)
constexpr uint8_t return_from_signal[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
struct SignalFrame {
  ucontext_t context;

  auto& pc() { return context.uc_mcontext.gregs[REG_RIP]; }
  auto& sp() { return context.uc_mcontext.gregs[REG_RSP]; }
  bool has_failed_to_fetch() { return context.uc_mcontext.gregs[REG_CR2] == pc(); }
  void undo_call() {
    pc() = *reinterpret_cast<greg_t*>(sp()) - 1;
    sp() += sizeof(greg_t);
  }
};
#else
constexpr uint8_t return_from_signal[] = {0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4};
struct SignalFrame {
  siginfo_t info;
  ucontext_t context;

  auto& pc() { return context.uc_mcontext.pc; }
  auto& sp() { return context.uc_mcontext.sp; }
  bool has_failed_to_fetch() { return context.uc_mcontext.fault_address == pc(); }
  void undo_call() { pc() = context.uc_mcontext.regs[30] - 1; }
};
#endif

// Where it finds no unwind table, the unwinder reads the code, and after a call through a bad
// pointer there is none. For the length of a walk, such a signal is made to come from that call.
class BadCall {
 public:
  BadCall() = default;
  BadCall(const BadCall&) = delete;
  BadCall& operator=(const BadCall&) = delete;
  ~BadCall() {
    if (frame_ == nullptr) return;
    frame_->pc() = pc_;
    frame_->sp() = sp_;
  }

  // Whether the unwinder can go on from this frame.
  bool step_around(const void* code, uint64_t stack_pointer) {
    if (code == nullptr || !returns_from_signal(static_cast<const uint8_t*>(code))) return true;
    auto* frame = reinterpret_cast<SignalFrame*>(stack_pointer);
    if (has_unwind_table(*frame)) return true;
    if (frame_ != nullptr || !frame->has_failed_to_fetch()) return false;
    frame_ = frame;
    pc_ = frame->pc();
    sp_ = frame->sp();
    frame->undo_call();
    return has_unwind_table(*frame);
  }

 private:
  static bool returns_from_signal(const uint8_t* code) {
    return std::ranges::all_of(return_from_signal, [&](uint8_t byte) { return byte == *code++; });
  }
  // The function takes a return address, which lies after the instruction.
  static bool has_unwind_table(SignalFrame& frame) {
    return _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(frame.pc() + 1)) != nullptr;
  }

  SignalFrame* frame_ = nullptr;
  int64_t pc_ = 0, sp_ = 0;
};
// NOLINTEND(performance-no-int-to-ptr)

// The frames from here to the one that called setjmp.
struct Walk {
  uint64_t target, stack_pointer = UINT64_MAX;
  int calls = 0;
  bool has_left_hook = false, leaves_tracer = false, has_arrived = false;
  BadCall bad_call{};
};

// Each step tells where the frame before ends. A signal's frame may span two stacks.
_Unwind_Reason_Code take_step(_Unwind_Context* context, void* state) {
  auto& walk = *static_cast<Walk*>(state);
  int was_interrupted = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  const auto* code = reinterpret_cast<const void*>(_Unwind_GetIPInfo(context, &was_interrupted));
  const uint64_t stack_pointer = _Unwind_GetCFA(context);
  if (was_interrupted == 0 && walk.stack_pointer <= walk.target && walk.target < stack_pointer) {
    walk.has_arrived = true;
    return _URC_END_OF_STACK;
  }
  walk.stack_pointer = stack_pointer;
  walk.leaves_tracer = walk.leaves_tracer || (walk.has_left_hook && record::is_tracers(code));
  walk.has_left_hook = walk.has_left_hook || !record::is_tracers(code);
  if (_Unwind_GetLanguageSpecificData(context) == reinterpret_cast<void*>(weft_leave_frame))
    ++walk.calls;
  return walk.bad_call.step_around(code, stack_pointer) ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// A jump to another stack, as fibres make, leaves no call: it may come back.
void prepare_jump(const __jmp_buf_tag* target) {
  record::leave_file_call();
  if (record::writer.scope == 0 && open_calls.depth() == 0) return;
  const record::Undisturbed undisturbed;
  Walk walk{stack_pointer_in(target)};
  _Unwind_Backtrace(take_step, &walk);
  if (!walk.has_arrived || !walk.leaves_tracer) return;
  if (record::writer.scope == record::busy) resume_recording(walk.calls > 0);
  for (int i = 0; i < walk.calls; ++i) leave_innermost_call();
}

}  // namespace
}  // namespace weft::pmpi

// It never touches the context, whose layout is the unwinder's own.
_Unwind_Reason_Code weft_leave_frame(int /*version*/, _Unwind_Action actions,
                                     uint64_t /*exception_class*/, _Unwind_Exception* /*exception*/,
                                     _Unwind_Context* /*context*/) {
  weft::forget_unwound_frames();
  if ((actions & _UA_CLEANUP_PHASE) != 0) weft::pmpi::leave_innermost_call();
  return _URC_CONTINUE_UNWIND;
}

#define WEFT_HOOK_JUMP(function)                                                                \
  extern "C" [[gnu::visibility("default")]] void function(jmp_buf target, int value) noexcept { \
    weft::pmpi::prepare_jump(target);                                                           \
    WEFT_NEXT(function)(target, value);                                                         \
    __builtin_unreachable();                                                                    \
  }
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
WEFT_HOOK_JUMP(longjmp)
WEFT_HOOK_JUMP(_longjmp)
WEFT_HOOK_JUMP(siglongjmp)
WEFT_HOOK_JUMP(__longjmp_chk)
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
