#include "tracer/hooks/openmp.hpp"

#ifdef WEFT_HAS_OMPT
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <omp-tools.h>
#include <unwind.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include "tracer/record/append.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/own_code.hpp"
#include "tracer/record/pages.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft {
namespace {

struct Span {
  Code begin, end;
  bool is_work = false;
};

constexpr Span span(const char* begin, const char* end, bool is_work = false) {
  return {code_of(begin), code_of(end), is_work};
}

constexpr Span fork = span("PCf", "PCF"), microtask = span("PMu", "PMU"), task = span("PT[", "PT]"),
               loop = span("PWs", "PWS", true), sections = span("PWe", "PWE", true),
               single = span("PWi", "PWI", true), distribute = span("PWd", "PWD"),
               dynamic_loop = span("PWc", "PWC", true), barrier = span("PBb", "PBB"),
               join = span("PBj", "PBJ"), taskwait = span("PTt", "PTT"),
               taskgroup = span("PTg", "PTG"), acquiring = span("PIa", "PIA"),
               critical = span("PI[", "PI]"), worker = span("PH[", "PH]");

// The runtime does not report every end (none for a `single` that GCC compiled), and the recording
// may start inside a construct. So each thread keeps what it has begun, and ends only that.
struct Frame {
  const Span* span;
  uint32_t label, task;
  const void* code;  // Of a fork.
  bool has_ended;    // In the trace, though the runtime has yet to say so.
};
struct Frames {
  static constexpr size_t deepest = 30'000;  // More than fit a stack of 8 MiB.
  size_t count, too_deep;
  uint64_t lock_asked_at;
  const void *lock_site, *taskloop_site;
  unsigned team_size;
  int generation;  // A forked child has begun none of its parent's.
  std::tuple<const char*, const void*, uint32_t> recent_labels[32];
  const void* recent_sites[32];
  Frame items[deepest];
};

struct Labels {
  std::atomic<bool> is_announced;
  std::mutex mutex;
  std::map<std::pair<const char*, const void*>, uint32_t> numbers;
};

constinit pthread_key_t frames_key{};
constinit std::pair<uint64_t, uint64_t> runtime_code;  // Empty if it is part of the executable.
constinit thread_local Frames* own_frames = nullptr;

// Null while nothing is recorded.
Frames* frames() {
  if (record::state() != record::State::recording) return nullptr;
  if (own_frames != nullptr && own_frames->generation == record::generation) return own_frames;
  const record::Undisturbed undisturbed;
  if (!record::of_this_process<Labels>().is_announced.exchange(true))
    record::describe({{format::attribute::ovni, R"({"ovni":{"require":{"openmp":"1.2.1"}}})"}});
  record::unmap_pages(own_frames);
  own_frames = record::map_pages<Frames>();
  if (own_frames != nullptr) own_frames->generation = record::generation;
  pthread_setspecific(frames_key, own_frames);
  return own_frames;
}

// A construct's label is its kind and address, which the emulator turns into a place in the source.
uint32_t label_of(const char* kind, const void* code) {
  auto& recent = own_frames->recent_labels;
  auto& [recent_kind, recent_code, label] =
      recent[reinterpret_cast<uint64_t>(code) / 4 % std::size(recent)];
  if (recent_kind == kind && recent_code == code) return label;

  const record::Undisturbed undisturbed;
  record::define_module_at(reinterpret_cast<uint64_t>(code));
  Labels& labels = record::of_this_process<Labels>();
  const std::lock_guard lock(labels.mutex);
  const auto [found, is_new] = labels.numbers.try_emplace({kind, code}, labels.numbers.size() + 1);
  if (is_new) {
    char text[64];
    std::snprintf(text, sizeof text, "%s%s%lx", kind, format::site_in_label.data(),
                  reinterpret_cast<uint64_t>(code));
    record::append(event::OpenmpType{found->second}, text);
  }
  recent_kind = kind;
  recent_code = code;
  return label = found->second;
}

bool is_in_runtime(const void* code) {
  const auto address = reinterpret_cast<uint64_t>(code);
  return address >= runtime_code.first && address < runtime_code.second;
}

// For some constructs, the runtime gives an address of its own.
const void* programs_site(const void* code) {
  if (!is_in_runtime(code)) return code;
  const record::Undisturbed undisturbed;
  const auto visit = [](_Unwind_Context* frame, void* found) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
    const auto* site = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (is_in_runtime(site) || record::is_tracers(site)) return _URC_NO_REASON;
    *static_cast<const void**>(found) = site;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &code);
  return code;
}

// Without an address in the program, the construct goes by its parallel region.
void record_site(const void* code, uint64_t object = 0, uint64_t clock = record::now) {
  if (is_in_runtime(code)) code = nullptr;
  auto& sites = own_frames->recent_sites;
  if (code != nullptr &&
      std::exchange(sites[reinterpret_cast<uint64_t>(code) / 4 % std::size(sites)], code) != code) {
    const record::Undisturbed undisturbed;
    record::define_module_at(reinterpret_cast<uint64_t>(code));
  }
  if (code != nullptr || object != 0)
    record::append(event::OpenmpSite{reinterpret_cast<uint64_t>(code), object}, {}, clock);
}

void record_end(Frame& frame) {
  if (std::exchange(frame.has_ended, true)) return;
  const uint64_t clock = record::split_burst();
  if (frame.task != 0) record::append(event::OpenmpEnd{frame.task}, {}, clock);
  if (frame.label != 0) record::append(event::OpenmpWorkEnd{frame.label}, {}, clock);
  record::append(frame.span->end, {}, {}, clock);
}

void pop(Frames& open) { record_end(open.items[--open.count]); }

// Worksharings neither nest nor hold a barrier, so one that is still open by then has ended.
void end_work(Frames& open) {
  if (open.count > 0 && open.items[open.count - 1].span->is_work) pop(open);
}

void begin(const Span& what, uint32_t label = 0, uint32_t task_id = 0, const void* code = nullptr) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (open->count == Frames::deepest) {
    ++open->too_deep;
    return;
  }
  if (what.is_work || &what == &barrier) end_work(*open);
  open->items[open->count++] = {&what, label, task_id, code, false};
  const uint64_t clock = record::split_burst();
  record::append(what.begin, {}, {}, clock);
  if (label != 0) record::append(event::OpenmpWorkBegin{label}, {}, clock);
  if (task_id != 0) record::append(event::OpenmpExecute{task_id}, {}, clock);
}

void end(const Span& what) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (open->too_deep > 0) {
    --open->too_deep;
    return;
  }
  for (size_t depth = open->count; depth-- > 0;) {
    const Span* found = open->items[depth].span;
    if (found == &what || (found->is_work && what.is_work)) {
      while (open->count > depth) pop(*open);
      return;
    }
    if (&what != &microtask && &what != &task && !found->is_work) return;
  }
}

// libomp runs target tasks on a team of its own, which a thread without code of the program forks.
// Its members are idle but for those tasks.
constexpr uint64_t team_of_helpers = UINT64_MAX;
bool forks_helpers(const void* code) {
  return is_in_runtime(code) && own_frames->count == 0 &&
         record::library_at(reinterpret_cast<uint64_t>(programs_site(code))) ==
             record::library_at(reinterpret_cast<uint64_t>(&gnu_get_libc_version));
}

void on_parallel_begin(ompt_data_t*, const ompt_frame_t*, ompt_data_t* region, unsigned, int,
                       const void* code) {
  static std::atomic<uint32_t> teams;
  region->value = 0;
  if (frames() == nullptr) return;
  if (forks_helpers(code)) {
    region->value = team_of_helpers;
    return begin(worker);
  }
  region->value = uint64_t{++teams} << 32 | label_of("parallel", code);
  record_site(code, region->value >> 32);
  begin(fork, 0, 0, code);
}

void on_parallel_end(ompt_data_t*, ompt_data_t*, int, const void*) { end(fork); }

void on_implicit_task(ompt_scope_endpoint_t point, ompt_data_t* region, ompt_data_t*,
                      unsigned team_size, unsigned, int flags) {
  if ((flags & ompt_task_initial) != 0 ||
      (point == ompt_scope_begin && region->value == team_of_helpers))
    return;
  if (Frames* open = frames()) {
    open->team_size = point == ompt_scope_begin ? team_size : 0;
    if (point == ompt_scope_begin) record_site(nullptr, region->value >> 32);
  }
  point == ompt_scope_begin ? begin(microtask, static_cast<uint32_t>(region->value))
                            : end(microtask);
  if (point == ompt_scope_begin) {
    record::note_cpu();
    record::start_sampling();  // The worker may be older than the recording.
  }
  record::collect_context_switches();
}

void on_work(ompt_work_t kind, ompt_scope_endpoint_t point, ompt_data_t*, ompt_data_t*, uint64_t,
             const void* code) {
  if (Frames* open = kind == ompt_work_taskloop ? frames() : nullptr)
    open->taskloop_site = point == ompt_scope_begin ? programs_site(code) : nullptr;
  if (kind == ompt_work_single_other || kind == ompt_work_taskloop) return;
  constexpr int dynamic = 11, guided = 12;  // From OpenMP 5.2 on.
  const int number = kind;
  const Span& what = kind == ompt_work_sections              ? sections
                     : number == dynamic || number == guided ? dynamic_loop
                     : kind == ompt_work_single_executor     ? single
                     : kind == ompt_work_distribute          ? distribute
                                                             : loop;
  point == ompt_scope_begin ? begin(what) : end(what);
}

// Before OpenMP 5.1 all implicit barriers are of one kind. That at the end of a parallel region has
// the region's address on the primary thread, and none on the others.
bool ends_region(Frames& open, int kind, const void* code) {
  constexpr int implicit = 2, implicit_parallel = 9;  // Not in every header.
  if ((kind != implicit && kind != implicit_parallel) || open.too_deep > 0) return false;
  end_work(open);
  return kind == implicit_parallel || code == nullptr ||
         (open.count >= 2 && open.items[open.count - 2].code == code);
}

// The runtime ends a worker's part in a region only when the next region begins. The program's
// code is over at the last barrier, so the part ends there, as it does in ovni's own runtime.
void begin_barrier(int kind, const void* code) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (!ends_region(*open, kind, code)) {
    record_site(code);
    return begin(barrier);
  }
  if (open->count > 0 && open->items[open->count - 1].span == &microtask)
    record_end(open->items[open->count - 1]);
  begin(join);
}

void end_barrier() {
  const Frames* open = frames();
  if (open != nullptr)
    end(open->count > 0 && open->items[open->count - 1].span == &join ? join : barrier);
}

void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t point, ompt_data_t*, ompt_data_t*,
             const void* code) {
  if (kind != ompt_sync_region_taskwait && kind != ompt_sync_region_taskgroup)
    return point == ompt_scope_begin ? begin_barrier(kind, code) : end_barrier();
  const Span& what = kind == ompt_sync_region_taskwait ? taskwait : taskgroup;
  if (point == ompt_scope_begin && frames() != nullptr) record_site(code);
  point == ompt_scope_begin ? begin(what) : end(what);
}

void on_sync_region(ompt_sync_region_t kind, ompt_scope_endpoint_t point, ompt_data_t*,
                    ompt_data_t*, const void*) {
  if (kind != ompt_sync_region_taskgroup || frames() == nullptr) return;
  record::append(
      point == ompt_scope_begin ? event::TaskgroupBegin::code : event::TaskgroupEnd::code, {});
}

bool is_lock(ompt_mutex_t kind) { return kind != ompt_mutex_critical && kind != ompt_mutex_atomic; }

// A runtime may report a test of a lock as a wait, and no end follows if the test fails. So the
// wait is recorded only once it is over.
void on_acquire(ompt_mutex_t kind, unsigned, unsigned, ompt_wait_id_t lock, const void* code) {
  Frames* open = kind != ompt_mutex_atomic ? frames() : nullptr;
  if (open == nullptr) return;
  if (kind == ompt_mutex_critical) {
    record_site(code, lock);
    return begin(acquiring);
  }
  open->lock_site = code;
  record::silent_call = reinterpret_cast<uint64_t>(code);
  record::note_cpu();  // So the thread has its buffer, which says what clock to read.
  const uint64_t clock = record::split_burst();
  open->lock_asked_at = clock != record::now ? clock : record::now_for(record::writer.buffer);
}

void on_acquired(ompt_mutex_t kind, ompt_wait_id_t lock, const void*) {
  if (kind == ompt_mutex_critical) {
    end(acquiring);
    begin(critical);
  }
  Frames* open = is_lock(kind) ? frames() : nullptr;
  if (open == nullptr) return;
  const event::LockWait wait{lock, kind == ompt_mutex_ordered ? 1U : 0U};
  if (const uint64_t since = std::exchange(open->lock_asked_at, 0); since != 0) {
    record_site(open->lock_site, lock, since);
    record::append(wait, {}, since);
  }
  record::append(event::LockTaken{lock, wait.is_ordered}, {}, record::split_burst());
}

void on_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void*) {
  if (kind == ompt_mutex_critical) end(critical);
  if (is_lock(kind) && frames() != nullptr)
    record::append(event::LockReleased{lock, kind == ompt_mutex_ordered ? 1U : 0U});
}

// A task's data hold its id, and above that its label. Tasks that are not recorded keep the id 0.
// The one that stands for a taskwait with dependences has only this bit.
constexpr uint64_t taskwait_bit = uint64_t{1} << 63;
uint32_t id_of(const ompt_data_t* data) {
  return data != nullptr ? static_cast<uint32_t>(data->value) : 0;
}

// A taskloop may leave the making of its tasks to some of them.
uint32_t label_of_task(const Frames& open, const ompt_data_t* parent, int flags, const void* code) {
  if (!is_in_runtime(code))
    return label_of((flags & ompt_task_target) != 0 ? "target" : "task", code);
  if (open.taskloop_site != nullptr) return label_of("taskloop", open.taskloop_site);
  return id_of(parent) != 0 ? parent->value >> 32 : label_of("task", programs_site(code));
}

void on_task_create(ompt_data_t* parent, const ompt_frame_t*, ompt_data_t* made, int flags, int,
                    const void* code) {
  static std::atomic<uint32_t> count;
  constexpr int stands_for_taskwait = 0x10;  // From OpenMP 5.1 on.
  const Frames* open = frames();
  if ((flags & stands_for_taskwait) != 0) made->value = taskwait_bit;
  if ((flags & (ompt_task_explicit | ompt_task_target)) == 0 || open == nullptr) return;
  const event::OpenmpCreate task{++count, label_of_task(*open, parent, flags, code)};
  made->value = uint64_t{task.type} << 32 | task.task;
  record::append(task);
  // In a team of one, the runtime calls every task undeferred.
  if ((flags & ompt_task_undeferred) != 0 && open->team_size > 1)
    record::append(event::TaskUndeferred{task.task});
}

void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
  const Frames* open = frames();
  if (open == nullptr) return;
  // A detached task is complete once its body has ended and its event has been fulfilled.
  if (status == ompt_task_early_fulfill || status == ompt_task_late_fulfill) {
    if (id_of(prior) != 0) record::append(event::TaskFulfilled{id_of(prior)});
    return;
  }
  if (next == nullptr) return;
  // The two innermost tasks on this thread; an implicit one counts as 0.
  uint32_t running[2] = {};
  for (size_t depth = open->count, found = 0;
       depth-- > 0 && found < 2 && open->items[depth].span != &microtask;) {
    if (open->items[depth].task != 0) running[found++] = open->items[depth].task;
  }
  const bool has_ended = status != ompt_task_switch && status != ompt_task_yield;
  // An untied task that is put aside switches back to the one beneath it.
  if (id_of(prior) != 0 && (has_ended || id_of(next) == running[1])) {
    if (id_of(prior) == running[0] || open->too_deep > 0) end(task);
  } else if (!has_ended && id_of(next) != 0 && id_of(next) != running[0]) {
    begin(task, 0, id_of(next));
  }
}

void on_accesses(ompt_data_t* of, const ompt_dependence_t* accesses, int count) {
  for (const ompt_dependence_t& access : std::span(accesses, frames() != nullptr ? count : 0)) {
    if (of->value == taskwait_bit) record::append(event::TaskWaitOn{access.variable.value});
    if (id_of(of) != 0)
      record::append(event::TaskAccess{id_of(of), access.dependence_type, access.variable.value});
  }
}

void on_edge(ompt_data_t* first, ompt_data_t* second) {
  if (id_of(first) != 0 && id_of(second) != 0)
    record::append(event::TaskEdge{id_of(first), id_of(second)});
}

void on_thread_begin(ompt_thread_t kind, ompt_data_t*) {
  if (kind == ompt_thread_worker) begin(worker);
}

void on_thread_end(ompt_data_t*) {
  for (Frames* open = own_frames; open != nullptr && open->count > 0;) pop(*open);
}

int initialize(ompt_function_lookup_t lookup, int /*device*/, ompt_data_t* /*tool*/) {
  pthread_key_create(&frames_key, [](void* /*frames*/) {
    on_thread_end(nullptr);
    record::unmap_pages(own_frames);
  });
  is_openmp_tool = true;
  runtime_code = record::library_at(reinterpret_cast<uint64_t>(lookup));
  const auto set = reinterpret_cast<ompt_set_callback_t>(lookup("ompt_set_callback"));
  const auto on = [&](ompt_callbacks_t event, auto* callback) {
    set(event, reinterpret_cast<ompt_callback_t>(callback));
  };
  on(ompt_callback_thread_begin, on_thread_begin);
  on(ompt_callback_thread_end, on_thread_end);
  on(ompt_callback_parallel_begin, on_parallel_begin);
  on(ompt_callback_parallel_end, on_parallel_end);
  on(ompt_callback_implicit_task, on_implicit_task);
  on(ompt_callback_work, on_work);
  on(ompt_callback_sync_region, on_sync_region);
  on(ompt_callback_sync_region_wait, on_wait);
  on(ompt_callback_mutex_acquire, on_acquire);
  on(ompt_callback_mutex_acquired, on_acquired);
  on(ompt_callback_mutex_released, on_released);
  on(ompt_callback_task_create, on_task_create);
  on(ompt_callback_task_schedule, on_task_schedule);
  on(ompt_callback_dependences, on_accesses);
  on(ompt_callback_task_dependence, on_edge);
  if (record::choice_setting(variable::openmp) == "on") record::start_without_mpi();
  return 1;
}

}  // namespace
}  // namespace weft

// A runtime takes one tool, and the user's own comes first.
extern "C" [[gnu::visibility("default")]] ompt_start_tool_result_t* ompt_start_tool(
    unsigned version, const char* runtime) {
  using namespace weft;
  const auto next =
      reinterpret_cast<decltype(&ompt_start_tool)>(dlsym(RTLD_NEXT, "ompt_start_tool"));
  ompt_start_tool_result_t* other = next != nullptr ? next(version, runtime) : nullptr;
  if (record::choice_setting(variable::openmp) == "off") return other;
  if (other != nullptr || std::getenv("OMP_TOOL_LIBRARIES") != nullptr) {
    record::notice("OMPT", "OpenMP goes unrecorded, because another OMPT tool is in use");
    return other;
  }
  static ompt_start_tool_result_t tool{initialize, [](ompt_data_t*) {}, {}};
  return &tool;
}
#endif
