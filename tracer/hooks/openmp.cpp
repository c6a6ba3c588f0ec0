// Records OpenMP through OMPT, as events of ovni's openmp model.
#ifdef WEFT_HAS_OMPT
#include <dlfcn.h>
#include <omp-tools.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <tuple>

#include "tracer/record/append.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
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
  static constexpr size_t deepest = 500;  // The emulator's stacks hold 512.
  Frame items[deepest];
  size_t count = 0, too_deep = 0;
  uint64_t lock_asked_at = 0;
  int generation = 0;  // A forked child has begun none of its parent's.
  std::tuple<const char*, const void*, uint32_t> recent_labels[32];
};

struct Labels {
  std::atomic<bool> is_announced;
  std::mutex mutex;
  std::map<std::pair<const char*, const void*>, uint32_t> numbers;
};

constinit pthread_key_t frames_key{};
constinit thread_local Frames* own_frames = nullptr;

// Null while nothing is recorded.
Frames* frames() {
  if (record::state() != record::State::recording) return nullptr;
  if (own_frames != nullptr && own_frames->generation == record::generation) return own_frames;
  const record::Undisturbed undisturbed;
  if (!record::of_this_process<Labels>().is_announced.exchange(true))
    record::describe({{format::attribute::ovni, R"({"ovni":{"require":{"openmp":"1.2.1"}}})"}});
  std::free(own_frames);
  own_frames = static_cast<Frames*>(std::calloc(1, sizeof(Frames)));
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

void on_parallel_begin(ompt_data_t*, const ompt_frame_t*, ompt_data_t* region, unsigned, int,
                       const void* code) {
  region->value = frames() != nullptr ? label_of("parallel", code) : 0;
  begin(fork, 0, 0, code);
}

void on_parallel_end(ompt_data_t*, ompt_data_t*, int, const void*) { end(fork); }

void on_implicit_task(ompt_scope_endpoint_t point, ompt_data_t* region, ompt_data_t*, unsigned,
                      unsigned, int flags) {
  if ((flags & ompt_task_initial) != 0) return;
  point == ompt_scope_begin ? begin(microtask, static_cast<uint32_t>(region->value))
                            : end(microtask);
  if (point == ompt_scope_begin) {
    record::note_cpu();
    record::start_sampling();  // The worker may be older than the recording.
  }
  record::collect_context_switches();
}

void on_work(ompt_work_t kind, ompt_scope_endpoint_t point, ompt_data_t*, ompt_data_t*, uint64_t,
             const void*) {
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
  if (open == nullptr || !ends_region(*open, kind, code)) return begin(barrier);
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
void on_acquire(ompt_mutex_t kind, unsigned, unsigned, ompt_wait_id_t, const void*) {
  if (kind == ompt_mutex_critical) begin(acquiring);
  Frames* open = is_lock(kind) ? frames() : nullptr;
  if (open == nullptr) return;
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
  if (const uint64_t since = std::exchange(open->lock_asked_at, 0); since != 0)
    record::append(wait, {}, since);
  record::append(event::LockTaken{lock, wait.is_ordered}, {}, record::split_burst());
}

void on_released(ompt_mutex_t kind, ompt_wait_id_t lock, const void*) {
  if (kind == ompt_mutex_critical) end(critical);
  if (is_lock(kind) && frames() != nullptr)
    record::append(event::LockReleased{lock, kind == ompt_mutex_ordered ? 1U : 0U});
}

// Tasks that are not recorded keep the id 0.
uint32_t id_of(const ompt_data_t* data) {
  return data != nullptr ? static_cast<uint32_t>(data->value) : 0;
}

void on_task_create(ompt_data_t*, const ompt_frame_t*, ompt_data_t* made, int flags, int,
                    const void* code) {
  static std::atomic<uint32_t> count;
  if ((flags & ompt_task_explicit) == 0 || frames() == nullptr) return;
  made->value = ++count;
  record::append(event::OpenmpCreate{id_of(made), label_of("task", code)});
}

void on_task_schedule(ompt_data_t* prior, ompt_task_status_t status, ompt_data_t* next) {
  const Frames* open = frames();
  if (open == nullptr || next == nullptr) return;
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
  for (const ompt_dependence_t& access : std::span(accesses, id_of(of) != 0 ? count : 0)) {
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
  pthread_key_create(&frames_key, [](void* open) {
    on_thread_end(nullptr);
    own_frames = nullptr;
    std::free(open);
  });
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
