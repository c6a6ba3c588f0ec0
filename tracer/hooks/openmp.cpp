#include "tracer/hooks/openmp.hpp"

#ifdef WEFT_HAS_OMPT
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <omp-tools.h>

#include <cstdlib>

#include "tracer/hooks/openmp_frames.hpp"
#include "tracer/hooks/openmp_tasks.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/settings.hpp"

namespace weft::ompt {
namespace {

// libomp runs target tasks on a team of its own, which a thread without code of the program forks.
// Its members are idle but for those tasks.
constexpr uint64_t team_of_helpers = UINT64_MAX;
bool forks_helpers(const void* code) {
  return is_in_runtime(code) && frames()->count == 0 &&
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
  if (point == ompt_scope_begin) {
    begin(microtask, static_cast<uint32_t>(region->value));
    record::note_cpu();
    record::start_sampling();  // The worker may be older than the recording.
  } else {
    end(microtask);
  }
  record::collect_context_switches();
}

void begin_or_end(ompt_scope_endpoint_t point, const Span& what) {
  if (point == ompt_scope_begin) {
    begin(what);
  } else {
    end(what);
  }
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
  begin_or_end(point, what);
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
  begin_or_end(point, what);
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

void on_thread_begin(ompt_thread_t kind, ompt_data_t*) {
  if (kind == ompt_thread_worker) begin(worker);
}

void on_thread_end(ompt_data_t*) { end_all(); }

int initialize(ompt_function_lookup_t lookup, int /*device*/, ompt_data_t* /*tool*/) {
  prepare_frames(reinterpret_cast<const void*>(lookup));
  is_openmp_tool = true;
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
}  // namespace weft::ompt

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
  static ompt_start_tool_result_t tool{ompt::initialize, [](ompt_data_t*) {}, {}};
  return &tool;
}
#endif
