/* Calls before MPI starts, after it ends, and from inside it. */
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static int on_delete(MPI_Comm comm, int key, void* value, void* extra) {
  return MPI_Barrier(MPI_COMM_WORLD);
}

static int free_inner(MPI_Comm comm, int key, void* inner, void* extra) {
  return MPI_Comm_free(inner);
}

__attribute__((destructor)) static void finalize_late(void) {
  int started, ended;
  PMPI_Initialized(&started);
  PMPI_Finalized(&ended);
  if (started && !ended) MPI_Finalize();
}

int main(int argc, char** argv) {
  int before, after = 0, key;
  MPI_Initialized(&before);
  if (!strcmp(argv[1], "never")) return before;
#if MPI_VERSION >= 4
  if (!strcmp(argv[1], "session")) {
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    char byte = 0;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Bcast_c(&byte, 1, MPI_BYTE, 0, comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    return MPI_Session_finalize(&session);
  }
#endif
  MPI_Init(&argc, &argv);
  MPI_Wtime();
  MPI_File_c2f(MPI_FILE_NULL);
  if (!strcmp(argv[1], "late")) return 0;
  if (!strcmp(argv[1], "callbacks")) {
    MPI_Comm outer, inner;
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &outer);
    MPI_Comm_dup(MPI_COMM_WORLD, &inner);
    PMPI_Comm_set_attr(outer, key, &inner);
    MPI_Comm_free(&outer);
  }
  MPI_Finalize();
  MPI_Finalized(&after);
  printf("%d %d\n", before, after);
  return 0;
}
