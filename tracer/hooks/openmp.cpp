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
               critical = span("PI[", "PI]");

// The runtime does not report every end (none for a `single` that GCC compiled), and the recording
// may start inside a construct. So each thread keeps what it has begun, and ends only that.
struct Frame {
  const Span* span;
  uint32_t label, task;
};
struct Frames {
  static constexpr size_t deepest = 500;  // The emulator's stacks hold 512.
  Frame items[deepest];
  size_t count = 0, too_deep = 0;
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

void pop(Frames& open) {
  const Frame& frame = open.items[--open.count];
  if (frame.task != 0) record::append(event::OpenmpEnd{frame.task});
  if (frame.label != 0) record::append(event::OpenmpWorkEnd{frame.label});
  record::append(frame.span->end, {});
}

void begin(const Span& what, uint32_t label = 0, uint32_t task_id = 0) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (open->count == Frames::deepest) {
    ++open->too_deep;
    return;
  }
  // Worksharings neither nest nor hold a barrier, so one that is still open has ended.
  const bool ends_work = what.is_work || &what == &barrier || &what == &join;
  if (ends_work && open->count > 0 && open->items[open->count - 1].span->is_work) pop(*open);
  open->items[open->count++] = {&what, label, task_id};
  record::append(what.begin, {});
  if (label != 0) record::append(event::OpenmpWorkBegin{label});
  if (task_id != 0) record::append(event::OpenmpExecute{task_id});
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
  begin(fork);
}

void on_parallel_end(ompt_data_t*, ompt_data_t*, int, const void*) { end(fork); }

void on_implicit_task(ompt_scope_endpoint_t point, ompt_data_t* region, ompt_data_t*, unsigned,
                      unsigned, int flags) {
  if ((flags & ompt_task_initial) != 0) return;
  point == ompt_scope_begin ? begin(microtask, static_cast<uint32_t>(region->value))
                            : end(microtask);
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

void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t point, ompt_data_t*, ompt_data_t*,
             const void*) {
  constexpr int implicit = 2, implicit_workshare = 8,
                implicit_parallel = 9;  // Not in every header.
  const int number = kind;
  const Span& what =
      kind == ompt_sync_region_taskwait    ? taskwait
      : kind == ompt_sync_region_taskgroup ? taskgroup
      : number == implicit || number == implicit_workshare || number == implicit_parallel ? join
                                                                                          : barrier;
  point == ompt_scope_begin ? begin(what) : end(what);
}

void on_acquire(ompt_mutex_t kind, unsigned, unsigned, ompt_wait_id_t, const void*) {
  if (kind == ompt_mutex_critical) begin(acquiring);
}

void on_acquired(ompt_mutex_t kind, ompt_wait_id_t, const void*) {
  if (kind != ompt_mutex_critical) return;
  end(acquiring);
  begin(critical);
}

void on_released(ompt_mutex_t kind, ompt_wait_id_t, const void*) {
  if (kind == ompt_mutex_critical) end(critical);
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
  on(ompt_callback_thread_end, on_thread_end);
  on(ompt_callback_parallel_begin, on_parallel_begin);
  on(ompt_callback_parallel_end, on_parallel_end);
  on(ompt_callback_implicit_task, on_implicit_task);
  on(ompt_callback_work, on_work);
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
