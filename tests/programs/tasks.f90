! Marks three tasks, each of which depends on the one before.
program tasks
  use weft
  real, target :: field(4, 4), total
  call weft_task_begin('fill')
  call weft_task_out(field)
  call weft_task_end()
  call weft_task_begin('sum')
  call weft_task_in(field)
  call weft_task_commutative(total)
  call weft_critical_begin(1)
  call weft_critical_end(1)
  call weft_task_end()
  call weft_task_begin('scale')
  call weft_task_inout(total)
  call weft_task_end()
  call weft_task_wait_on(total)
  call weft_task_barrier()
end program
