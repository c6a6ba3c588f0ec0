/* A program without MPI that marks its work. Its argument picks what. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
#include <weft.h>

static void* mark_often(void* unused) {
  for (int i = 0; i < 20000; i++) weft_region_begin("step"), weft_value("i", i), weft_region_end();
  return unused;
}

static void threads(void) {
  pthread_t workers[4];
  weft_instant("start");
  for (int i = 0; i < 4; i++) pthread_create(&workers[i], NULL, mark_often, NULL);
  for (int i = 0; i < 4; i++) pthread_join(workers[i], NULL);
}

static void values(void) {
  const int64_t all[] = {INT32_MAX,       1LL << 31, UINT32_MAX, 1LL << 32,
                         (1LL << 53) + 1, INT64_MAX, -1,         INT64_MIN};
  for (int i = 0; i < 8; i++) weft_value("large", all[i]);
}

static void names(void) {
  const char* all[] = {"a\nEVENT_TYPE\n0 1 b", "\033]0;title\a\x9b", "../../../escaped", "\xff\r"};
  for (int i = 0; i < 4; i++) weft_region_begin(all[i]), weft_value(all[i], 1), weft_region_end();
}

static void tasks(void) {
  int cells[3];
  for (int i = 0; i < 6; i++) {
    weft_task_begin("update"), weft_task_in(&cells[i % 3]), weft_task_out(&cells[(i + 1) % 3]);
    weft_critical_begin(1), weft_critical_end(1);
    weft_task_end();
    if (i == 3) weft_task_wait_on(&cells[0]), weft_task_barrier();
  }
}

__attribute__((noinline)) static void save(void) {
  weft_instant("saving");
  const int file = open("saved", O_CREAT | O_WRONLY, 0600);
  if (write(file, "x", 1) == 1) close(file);
  weft_instant("saved");
}

int main(int argc, char** argv) {
  if (!strcmp(argv[1], "save")) save();
  if (!strcmp(argv[1], "threads")) threads();
  if (!strcmp(argv[1], "values")) values();
  if (!strcmp(argv[1], "names")) names();
  if (!strcmp(argv[1], "tasks")) tasks();
  puts("done");
}
