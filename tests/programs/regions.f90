! The marks of regions.c.
program regions
  use mpi
  use weft
  implicit none
  integer :: error
  call MPI_Init(error)
  call weft_region_begin('solve')
  call weft_region_begin('step   ')
  call weft_value('residual', 42)
  call weft_instant('checkpoint')
  call weft_region_end()
  call weft_region_end()
  call MPI_Finalize(error)
end program
