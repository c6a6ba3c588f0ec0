/* Writes an ovni trace of four threads with libovni, as fast as they can emit.
 * usage: ovni_traces mpi|mixed|nosv EVENTS */
#include <ovni.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { threads = 4, first_tid = 100 };

static const char* kind;
static long events_each;
static _Thread_local long emitted;

static struct ovni_ev event_of(const char* code) {
  struct ovni_ev event = {0};
  ovni_ev_set_mcv(&event, code);
  ovni_ev_set_clock(&event, ovni_clock_now());
  ++emitted;
  return event;
}

static void emit_with(const char* code, const void* payload, int size) {
  struct ovni_ev event = event_of(code);
  if (size > 0) ovni_payload_add(&event, payload, size);
  ovni_ev_emit(&event);
}

static void emit(const char* codes) {
  for (; *codes; codes += 3) emit_with(codes, NULL, 0);
}

static void run_task(uint32_t id, uint32_t type, const char* body) {
  const uint32_t made[] = {id, type}, moved[] = {id, 0};
  emit("VArVMaVMA");
  emit_with("VTc", made, sizeof made);
  emit("VARVAsVU[VU]VASVShVS[VS]VSf");
  emit_with("VTx", moved, sizeof moved);
  emit(body);
  emit_with("VTe", moved, sizeof moved);
  emit("VAdVMfVMFVAD");
}

static void* run_thread(void* argument) {
  const int32_t number = *(int32_t*)argument, start[] = {number, -1, 0, 0};
  const int is_mpi = strcmp(kind, "mpi") == 0, is_mixed = strcmp(kind, "mixed") == 0;
  ovni_thread_init(first_tid + number);
  ovni_add_cpu(number, number);
  if (is_mpi || is_mixed) ovni_thread_require("mpi", "1.0.0");
  if (!is_mpi) ovni_thread_require("nosv", "2.0.0");
  if (is_mixed) ovni_thread_require("tampi", "1.0.0"), ovni_thread_require("nodes", "1.0.0");
  emit_with("OHx", start, sizeof start);
  const struct {
    uint32_t id;
    char label[4];
  } type = {number + 1, {'t', (char)('0' + number)}};
  if (!is_mpi) {
    struct ovni_ev event = event_of("VYc");
    ovni_ev_jumbo_emit(&event, (const uint8_t*)&type, sizeof type);
  }
  for (uint32_t task = number + 1; emitted < events_each; task += threads) {
    if (is_mpi) {
      emit("Mr[Mr]Ms[Ms]MWaMWA");
    } else {
      run_task(task, type.id, is_mixed ? "DR[DR]TLiTCiMr[Mr]Ms[Ms]TCITLIMWaMWADU[DU]" : "");
    }
  }
  emit("OHe");
  ovni_flush();
  ovni_thread_free();
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  kind = argv[1];
  events_each = strtol(argv[2], NULL, 10) / threads;
  ovni_proc_init(1, "node", first_tid);
  pthread_t handles[threads];
  int32_t numbers[threads];
  for (int i = 0; i < threads; ++i) {
    numbers[i] = i;
    pthread_create(&handles[i], NULL, run_thread, &numbers[i]);
  }
  for (int i = 0; i < threads; ++i) pthread_join(handles[i], NULL);
  ovni_proc_fini();
}
