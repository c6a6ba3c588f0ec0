/* Marks regions, values and instants in a weft trace, from C and C++.
 *
 * Nothing needs to be linked (but -ldl before glibc 2.34). Without libtrace.so in the process, a
 * call costs one test. Names are copied, so they need not outlive the call. */
#ifndef WEFT_H
#define WEFT_H

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

enum weft_mark_kind { WEFT_REGION_BEGIN, WEFT_REGION_END, WEFT_INSTANT, WEFT_VALUE };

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
