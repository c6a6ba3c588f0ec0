// Prints the nanoseconds that ovni_ev_emit takes with its clock, over many flushes of either
// library.
#include <ovni.h>
#include <unistd.h>

int main(void) {
  enum { events = 5000000 };
  ovni_proc_init(1, "node", getpid());
  ovni_thread_init(getpid());
  const uint64_t start = ovni_clock_now();
  for (int i = 0; i < events; ++i) {
    struct ovni_ev event = {0};
    ovni_ev_set_mcv(&event, i % 2 == 0 ? "MS[" : "MS]");
    ovni_ev_set_clock(&event, ovni_clock_now());
    ovni_ev_emit(&event);
  }
  ovni_flush();
  printf("%f\n", (double)(ovni_clock_now() - start) / events);
  ovni_thread_free();
  ovni_proc_fini();
}
