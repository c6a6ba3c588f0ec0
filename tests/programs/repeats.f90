! The Fortran half of repeats.c.
subroutine exchange(count) bind(c)
  use iso_c_binding
  use mpi
  integer(c_int), value :: count
  integer :: error, requests(2), in, out
  out = 1
  call MPI_Isend(out, count, MPI_INTEGER, 0, 2, MPI_COMM_WORLD, requests(1), error)
  if (error /= MPI_SUCCESS) return
  call MPI_Irecv(in, count, MPI_INTEGER, 0, 2, MPI_COMM_WORLD, requests(2), error)
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
end subroutine
