// A small runtime on the libovni interface, without MPI: 3 nOS-V tasks, a mark and an attribute.
#include <ovni.h>
#include <unistd.h>

static void emit(const char* code, const void* payload, int size) {
  struct ovni_ev event = {0};
  ovni_ev_set_mcv(&event, code);
  ovni_ev_set_clock(&event, ovni_clock_now());
  if (size > 0) ovni_payload_add(&event, payload, size);
  ovni_ev_emit(&event);
}

int main(void) {
  ovni_version_check();
  ovni_proc_init(1, "node", getpid());
  ovni_thread_init(getpid());
  ovni_add_cpu(0, 0);
  ovni_thread_require("nosv", "2.0.0");
  ovni_mark_type(7, OVNI_MARK_STACK, "Phase");
  ovni_mark_label(7, 1, "tasks");
  ovni_attr_set_str("demo.name", "small");
  emit("OHx", (int32_t[]){0, -1, 0, 0}, 16);

  struct ovni_ev type = {0};
  ovni_ev_set_mcv(&type, "VYc");
  ovni_ev_set_clock(&type, ovni_clock_now());
  const struct {
    uint32_t id;
    char label[8];
  } named = {1, "stencil"};
  ovni_ev_jumbo_emit(&type, (const uint8_t*)&named, sizeof named);

  ovni_mark_push(7, 1);
  for (uint32_t task = 1; task <= 3; ++task) {
    emit("VTc", (uint32_t[]){task, 1}, 8);
    emit("VTx", (uint32_t[]){task, 0}, 8);
    emit("VTe", (uint32_t[]){task, 0}, 8);
  }
  ovni_mark_pop(7, 1);
  puts(ovni_attr_get_str("demo.name"));
  emit("OHe", NULL, 0);
  ovni_flush();
  ovni_thread_free();
  ovni_proc_fini();
}
