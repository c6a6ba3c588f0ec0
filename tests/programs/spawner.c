/* Moves into the folder "other", and there spawns two jobs of two ranks. */
#include <mpi.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char** argv) {
  MPI_Comm parent, bridge, all;
  int pid = getpid(), pids[3];
  MPI_Init(&argc, &argv);
  MPI_Comm_get_parent(&parent);
  const int is_child = parent != MPI_COMM_NULL;
  if (!is_child && chdir("other") != 0) return 9;
  for (int job = 0; job < (is_child ? 1 : 2); job++) {
    bridge = parent;
    if (!is_child)
      MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, &bridge,
                     MPI_ERRCODES_IGNORE);
    MPI_Intercomm_merge(bridge, is_child, &all);
    MPI_Allgather(&pid, 1, MPI_INT, pids, 1, MPI_INT, all);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&bridge);
#ifdef OPEN_MPI
    /* Without a launcher, Open MPI kills the children that are left when their parent ends. */
    for (int child = 1; !is_child && child < 3; child++)
      while (kill(pids[child], 0) == 0) usleep(1000);
#endif
  }
  return MPI_Finalize();
}
