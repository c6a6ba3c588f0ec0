! The same calls in each Fortran binding, for 2 ranks: -DINCLUDE, -DMODULE or -DF08.
program bindings
#if defined(F08)
  use mpi_f08
#elif defined(MODULE)
  use mpi
#endif
  implicit none
#if defined(INCLUDE)
  include 'mpif.h'
#endif
#if defined(F08)
  type(MPI_Comm) :: copy
  type(MPI_Request) :: requests(2)
#else
  integer :: copy, requests(2)
#endif
  interface
    subroutine allreduce_in_c() bind(c)
    end subroutine
  end interface
  integer :: me, error, kind, length, total(1), counts(2), places(2)
  integer, asynchronous :: out(8), in(8)
  integer(MPI_ADDRESS_KIND) :: value
  logical :: found
  character(MPI_MAX_OBJECT_NAME) :: name

  error = 12345
  call MPI_Init(error)
  call check()
  call MPI_Comm_rank(MPI_COMM_WORLD, me, error)
  call check()
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, error)
  call check()
  call MPI_Comm_set_name(copy, 'from fortran', error)
  call MPI_Comm_get_name(copy, name, length, error)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, error)
  call check()
  out = me + 1
  call MPI_Irecv(in, 8, MPI_INTEGER, MPI_ANY_SOURCE, 3, copy, requests(1), error)
  call MPI_Isend(out, 2 + me, MPI_INTEGER, 1 - me, 3, copy, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call check()
  if (me == 0) call MPI_Send(out(1:8:2), 4, MPI_INTEGER, 1, 4, copy, error)
  if (me == 1) call MPI_Recv(in, 8, MPI_INTEGER, 0, 4, copy, MPI_STATUS_IGNORE, error)
  total = in(1)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_INTEGER, MPI_SUM, copy, error)
  call check()
  call allreduce_in_c()
  counts = 1
  places = [0, 1]
  call MPI_Allgatherv(out, 1, MPI_INTEGER, in, counts, places, MPI_INTEGER, copy, error)
  call MPI_Comm_set_errhandler(copy, MPI_ERRORS_RETURN, error)
  call MPI_Send(out, 1, MPI_INTEGER, 99, 0, copy, error)
  call MPI_Error_class(error, kind, length)
  if (me == 0) print '(a, 3i3, l2)', trim(name), total, in(1:2), found .and. kind == MPI_ERR_RANK
#if defined(F08)
  call MPI_Finalize()
#else
  call MPI_Finalize(error)
#endif
contains
  subroutine check()
    if (error /= MPI_SUCCESS) stop 9
    error = 12345
  end subroutine
end program
