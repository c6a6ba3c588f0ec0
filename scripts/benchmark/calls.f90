! The traced loops of calls.c, in Fortran.
function iprobe(iterations) result(calls) bind(c, name="fortran_iprobe")
  use iso_c_binding
  use mpi
  integer(c_long), value :: iterations
  integer(c_long) :: calls, i
  integer :: error
  logical :: found
  do i = 1, iterations
    call MPI_Iprobe(0, 1, MPI_COMM_WORLD, found, MPI_STATUS_IGNORE, error)
  end do
  calls = iterations
end function

function exchange(iterations) result(calls) bind(c, name="fortran_exchange")
  use iso_c_binding
  use mpi
  integer(c_long), value :: iterations
  integer(c_long) :: calls, i
  integer :: error, requests(2), in, out = 0
  do i = 1, iterations
    call MPI_Irecv(in, 1, MPI_INTEGER, 0, 2, MPI_COMM_WORLD, requests(1), error)
    call MPI_Isend(out, 1, MPI_INTEGER, 0, 2, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  end do
  calls = 3 * iterations
end function
