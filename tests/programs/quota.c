/* Preloaded, it gives stream files a quota of 40,000 bytes, which ends inside a write. */
#define _GNU_SOURCE
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t pwrite(int file, const void* bytes, size_t size, off_t offset) {
  const size_t room = offset < 40000 ? 40000 - offset : 0;
  if (room == 0) return errno = EDQUOT, -1;
  return syscall(SYS_pwrite64, file, bytes, size < room ? size : room, offset);
}
