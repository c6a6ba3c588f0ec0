/* Sessions without the world model, one after another, side by side, and from another thread. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

static void* open_session(void* session) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "MPI_THREAD_MULTIPLE");
  MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, session);
  return NULL;
}

/* Rank 0 of a group in reverse order sends this many bytes. */
static void exchange(MPI_Session session, const char* tag, int bytes) {
  MPI_Group all, reversed;
  MPI_Comm comm;
  char data[9];
  int me;
  MPI_Group_from_session_pset(session, "mpi://WORLD", &all);
  MPI_Group_incl(all, 2, (int[]){1, 0}, &reversed);
  MPI_Comm_create_from_group(reversed, tag, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  MPI_Comm_rank(comm, &me);
  MPI_Barrier(comm);
  if (me == 0) MPI_Send(data, bytes, MPI_BYTE, 1, 0, comm);
  if (me == 1) MPI_Recv(data, bytes, MPI_BYTE, 0, 0, comm, MPI_STATUS_IGNORE);
  MPI_Comm_free(&comm);
  MPI_Group_free(&reversed);
  MPI_Group_free(&all);
}

int main(void) {
  MPI_Session first, second;
  pthread_t thread;
  pthread_create(&thread, NULL, open_session, &first);
  pthread_join(thread, NULL);
  open_session(&second);
  exchange(first, "one", 1);
  exchange(second, "two", 2);
  MPI_Session_finalize(&first);
  exchange(second, "three", 3);
  return MPI_Session_finalize(&second);
}
