! As physics.c, in Fortran modules.
module comms
  use mpi
contains
  subroutine global_sum(value)
    double precision :: value
    integer :: error
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error) ! /* sum */
  end subroutine
end module

module model
  use comms
  integer, volatile :: turns
contains
  double precision function now()
    call cpu_time(now)
  end function

  subroutine dynamics()
    double precision :: last
    last = now() + 0.0163
    do while (now() < last); do i = 1, 100000; turns = i; end do; end do
  end subroutine

  subroutine radiation(seconds)
    double precision :: seconds, last
    last = now() + seconds
    do while (now() < last); do i = 1, 100000; turns = i; end do; end do ! /* radiation */
  end subroutine

  subroutine step(rank)
    integer :: rank
    double precision :: energy
    energy = 1
    call dynamics()
    call radiation(0.0014d0 + rank * 0.0112d0)
    call global_sum(energy) ! /* step's sum */
  end subroutine
end module

subroutine finish(total)
  use comms
  double precision :: total
  call global_sum(total)
  total = total + 1
end subroutine

program physics
  use model
  integer :: error, rank
  double precision :: total = 1
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do i = 1, 30
    call step(rank)
  end do
  call finish(total)
  call MPI_Finalize(error)
end program
