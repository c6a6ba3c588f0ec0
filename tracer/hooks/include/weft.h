/* Marks regions, values, instants and would-be tasks in a weft trace, from C and C++.
 *
 * Nothing needs to be linked (but -ldl before glibc 2.34). Without libtrace.so in the process, a
 * call costs one test. Names are copied, so they need not outlive the call. */
#ifndef WEFT_H
#define WEFT_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum weft_mark_kind {
  WEFT_REGION_BEGIN,
  WEFT_REGION_END,
  WEFT_INSTANT,
  WEFT_VALUE,
  WEFT_TASK_BEGIN,
  WEFT_TASK_END,
  WEFT_TASK_IN,
  WEFT_TASK_OUT,
  WEFT_TASK_INOUT,
  WEFT_TASK_COMMUTATIVE,
  WEFT_TASK_WAIT_ON,
  WEFT_TASK_BARRIER,
  WEFT_CRITICAL_BEGIN,
  WEFT_CRITICAL_END
};

/* What libtrace.so exports as weft_mark. */
typedef void weft_mark_function(int kind, const char* name, size_t length, int64_t value);

static inline void weft_call_(int kind, const char* name, int64_t value) {
  static uintptr_t known; /* 0 before the look-up, and 1 if that found nothing. */
  uintptr_t found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (__builtin_expect(found == 1, 1)) return;
  if (found == 0) {
    found = (uintptr_t)dlsym((void*)0 /* RTLD_DEFAULT */, "weft_mark");
    if (found == 0) (void)dlerror();
    __atomic_store_n(&known, found != 0 ? found : 1, __ATOMIC_RELAXED);
  }
  /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
  if (found != 0) ((weft_mark_function*)found)(kind, name, name ? strlen(name) : 0, value);
}

/* Regions nest, and belong to the calling thread. */
static inline void weft_region_begin(const char* name) { weft_call_(WEFT_REGION_BEGIN, name, 0); }
static inline void weft_region_end(void) { weft_call_(WEFT_REGION_END, "", 0); }
/* Each name gets a timeline of its own. */
static inline void weft_value(const char* name, int64_t value) {
  weft_call_(WEFT_VALUE, name, value);
}
static inline void weft_instant(const char* name) { weft_call_(WEFT_INSTANT, name, 0); }

/* Code that still runs in place, but that `weft replay --cores N` takes as a task. */
static inline void weft_task_begin(const char* label) { weft_call_(WEFT_TASK_BEGIN, label, 0); }
static inline void weft_task_end(void) { weft_call_(WEFT_TASK_END, "", 0); }

/* What the current task uses. Only equal addresses are the same data. */
static inline void weft_task_in(const void* data) { weft_call_(WEFT_TASK_IN, "", (intptr_t)data); }
static inline void weft_task_out(const void* data) {
  weft_call_(WEFT_TASK_OUT, "", (intptr_t)data);
}
static inline void weft_task_inout(const void* data) {
  weft_call_(WEFT_TASK_INOUT, "", (intptr_t)data);
}
/* Such updates may come in any order, but one at a time. */
static inline void weft_task_commutative(const void* data) {
  weft_call_(WEFT_TASK_COMMUTATIVE, "", (intptr_t)data);
}

/* Here the caller would wait for its last task to write the data, or for all its tasks. */
static inline void weft_task_wait_on(const void* data) {
  weft_call_(WEFT_TASK_WAIT_ON, "", (intptr_t)data);
}
static inline void weft_task_barrier(void) { weft_call_(WEFT_TASK_BARRIER, "", 0); }

/* Sections of one id would exclude each other. */
static inline void weft_critical_begin(int64_t id) { weft_call_(WEFT_CRITICAL_BEGIN, "", id); }
static inline void weft_critical_end(int64_t id) { weft_call_(WEFT_CRITICAL_END, "", id); }

#ifdef __cplusplus
namespace weft {

/* A region that lasts to the end of the scope. */
class Region {
 public:
  explicit Region(const char* name) { weft_region_begin(name); }
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region() { weft_region_end(); }
};

}  // namespace weft
#endif

#endif
