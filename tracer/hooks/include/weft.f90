! Marks regions, values, instants and tasks in a weft trace, as weft.h does. Compile this file with
! the program, since each compiler has its own format for modules.
module weft
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: weft_region_begin, weft_region_end, weft_value, weft_instant
  public :: weft_task_begin, weft_task_end, weft_task_in, weft_task_out, weft_task_inout
  public :: weft_task_commutative, weft_task_wait_on, weft_task_barrier
  public :: weft_critical_begin, weft_critical_end

  interface weft_value
    module procedure value_32, value_64
  end interface

  interface
    type(c_funptr) function dlsym(library, name) bind(c)
      import
      type(c_ptr), value :: library
      character(kind=c_char) :: name(*)
    end function
  end interface

  abstract interface
    subroutine mark_function(kind, name, length, value) bind(c)
      import
      integer(c_int), value :: kind
      character(kind=c_char) :: name(*)
      integer(c_size_t), value :: length
      integer(c_int64_t), value :: value
    end subroutine
  end interface

  ! Threads that race to look it up come to the same answer.
  type(c_funptr), volatile :: tracer = c_null_funptr
  logical, volatile :: looked_up = .false.

contains

  subroutine mark(kind, name, value)
    integer(c_int), intent(in) :: kind
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: value
    procedure(mark_function), pointer :: record
    if (.not. looked_up) then
      tracer = dlsym(c_null_ptr, 'weft_mark' // c_null_char)
      looked_up = .true.
    end if
    if (.not. c_associated(tracer)) return
    call c_f_procpointer(tracer, record)
    call record(kind, name, len_trim(name, c_size_t), value)
  end subroutine

  subroutine weft_region_begin(name)
    character(*), intent(in) :: name
    call mark(0, name, 0_c_int64_t)
  end subroutine

  subroutine weft_region_end()
    call mark(1, '', 0_c_int64_t)
  end subroutine

  subroutine weft_instant(name)
    character(*), intent(in) :: name
    call mark(2, name, 0_c_int64_t)
  end subroutine

  subroutine value_64(name, value)
    character(*), intent(in) :: name
    integer(c_int64_t), intent(in) :: value
    call mark(3, name, value)
  end subroutine

  subroutine value_32(name, value)
    character(*), intent(in) :: name
    integer(c_int32_t), intent(in) :: value
    call mark(3, name, int(value, c_int64_t))
  end subroutine

  subroutine weft_task_begin(label)
    character(*), intent(in) :: label
    call mark(4, label, 0_c_int64_t)
  end subroutine

  subroutine weft_task_end()
    call mark(5, '', 0_c_int64_t)
  end subroutine

  subroutine weft_task_in(data)
    type(*), dimension(..), intent(in), target :: data
    call mark(6, '', transfer(c_loc(data), 0_c_int64_t))
  end subroutine

  subroutine weft_task_out(data)
    type(*), dimension(..), intent(in), target :: data
    call mark(7, '', transfer(c_loc(data), 0_c_int64_t))
  end subroutine

  subroutine weft_task_inout(data)
    type(*), dimension(..), intent(in), target :: data
    call mark(8, '', transfer(c_loc(data), 0_c_int64_t))
  end subroutine

  subroutine weft_task_commutative(data)
    type(*), dimension(..), intent(in), target :: data
    call mark(9, '', transfer(c_loc(data), 0_c_int64_t))
  end subroutine

  subroutine weft_task_wait_on(data)
    type(*), dimension(..), intent(in), target :: data
    call mark(10, '', transfer(c_loc(data), 0_c_int64_t))
  end subroutine

  subroutine weft_task_barrier()
    call mark(11, '', 0_c_int64_t)
  end subroutine

  subroutine weft_critical_begin(id)
    integer, intent(in) :: id
    call mark(12, '', int(id, c_int64_t))
  end subroutine

  subroutine weft_critical_end(id)
    integer, intent(in) :: id
    call mark(13, '', int(id, c_int64_t))
  end subroutine
end module
