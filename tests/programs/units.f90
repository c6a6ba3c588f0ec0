! Writes and reads two units, and prints the bytes that the kernel has counted for that.
program units
  use mpi
  implicit none
  integer :: error, unit, i
  integer(8) :: before(2), after(2)
  real(8), save :: field(100000) = 1

  call MPI_Init(error)
  call count_bytes(before)
  open(newunit=unit, file='binary.dat', form='unformatted')
  write(unit) field
  rewind(unit)
  read(unit) field
  close(unit)
  open(newunit=unit, file='text.dat')
  write(unit, '(i8)') (i, i = 1, 5000)
  close(unit)
  call count_bytes(after)
  print *, after - before
  call MPI_Finalize(error)

contains

  ! The bytes that it has read itself are left out, as their number changes with the digits.
  subroutine count_bytes(counts)
    integer(8), intent(out) :: counts(2)
    integer(8), save :: own = 0
    character(80) :: text
    integer :: io, status, row
    integer(8) :: length
    length = 0
    open(newunit=io, file='/proc/thread-self/io', action='read')
    do row = 1, 100
      read(io, '(a)', iostat=status) text
      if (status /= 0) exit
      if (row <= 2) read(text(7:), *) counts(row)
      length = length + len_trim(text) + 1
    end do
    close(io)
    counts(1) = counts(1) - own
    own = own + length
  end subroutine
end program
