/* The C interface of libovni 1.14, as libtrace.so provides it. docs/runtimes.md has the
 * differences. */
#ifndef OVNI_H
#define OVNI_H

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#define OVNI_LIB_VERSION "1.14.0"
#define OVNI_GIT_COMMIT "weft"
#define OVNI_MODEL_VERSION "1.1.0"
#define OVNI_METADATA_VERSION 3
#define OVNI_MAX_HOSTNAME 512
#define OVNI_MAX_EV_BUF (2 * 1024LL * 1024LL)
#define OVNI_TRACEDIR "ovni"

enum ovni_ev_flags { OVNI_EV_JUMBO = 0x10 };
enum ovni_mark_flags { OVNI_MARK_STACK = 1 };

#pragma pack(push, 1)
struct ovni_ev_header {
  uint8_t flags; /* The low four bits are the payload's size less one, or 0 without a payload. */
  uint8_t model, category, value;
  uint64_t clock;
};

struct ovni_jumbo_payload {
  uint32_t size;
  uint8_t data[1];
};

union ovni_ev_payload {
  uint8_t u8[16];
  uint16_t u16[8];
  uint32_t u32[4];
  uint64_t u64[2];
  int8_t i8[16];
  int16_t i16[8];
  int32_t i32[4];
  int64_t i64[2];
  struct ovni_jumbo_payload jumbo;
};

/* Start from all zeros. */
struct ovni_ev {
  struct ovni_ev_header header;
  union ovni_ev_payload payload;
};
#pragma pack(pop)

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif

#define ovni_version_check() ovni_version_check_str(OVNI_LIB_VERSION)
void ovni_version_check_str(const char* version);
void ovni_version_get(const char** version, const char** commit);

/* The process, before its threads. */
void ovni_proc_init(int app, const char* loom, int pid);
void ovni_proc_set_rank(int rank, int nranks);
void ovni_add_cpu(int index, int phyid);
void ovni_proc_fini(void);

/* The calling thread. */
void ovni_thread_init(pid_t tid);
int ovni_thread_isready(void);
void ovni_thread_require(const char* model, const char* version);
void ovni_flush(void);
void ovni_thread_free(void);

/* Events. */
uint64_t ovni_clock_now(void);
void ovni_ev_set_mcv(struct ovni_ev* ev, const char* mcv);
void ovni_ev_set_clock(struct ovni_ev* ev, uint64_t clock);
uint64_t ovni_ev_get_clock(const struct ovni_ev* ev);
void ovni_payload_add(struct ovni_ev* ev, const uint8_t* buf, int size);
int ovni_payload_size(const struct ovni_ev* ev);
int ovni_ev_size(const struct ovni_ev* ev);
void ovni_ev_emit(struct ovni_ev* ev);
void ovni_ev_jumbo_emit(struct ovni_ev* ev, const uint8_t* buf, uint32_t bufsize);

/* The thread's attributes. Dots in a key lead into objects. */
int ovni_attr_has(const char* key);
void ovni_attr_set_double(const char* key, double num);
void ovni_attr_set_boolean(const char* key, int value);
void ovni_attr_set_str(const char* key, const char* value);
void ovni_attr_set_json(const char* key, const char* json);
double ovni_attr_get_double(const char* key);
int ovni_attr_get_boolean(const char* key);
const char* ovni_attr_get_str(const char* key);
char* ovni_attr_get_json(const char* key); /* The caller frees it. */
void ovni_attr_flush(void);

/* Marks, of types 0 to 99. */
void ovni_mark_type(int32_t type, long flags, const char* title);
void ovni_mark_label(int32_t type, int64_t value, const char* label);
void ovni_mark_push(int32_t type, int64_t value);
void ovni_mark_pop(int32_t type, int64_t value);
void ovni_mark_set(int32_t type, int64_t value);

#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#endif
