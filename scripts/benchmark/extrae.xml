<?xml version="1.0"?>
<!-- MPI calls and their messages, without counters or callers. -->
<trace enabled="yes" home="/" initial-mode="detail" type="paraver">
  <mpi enabled="yes"><counters enabled="no"/></mpi>
  <storage enabled="yes">
    <temporal-directory enabled="yes">$TRACED$</temporal-directory>
    <final-directory enabled="yes">$TRACED$</final-directory>
  </storage>
</trace>
