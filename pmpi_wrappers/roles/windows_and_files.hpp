// The roles of one-sided calls and of MPI-IO.
#pragma once

#include "pmpi_wrappers/roles/collectives.hpp"

namespace weft::pmpi::WEFT_ABI {

inline auto NewWindow(const MPI_Win* window) {
  return OnSuccess{[=] { record::append(event::NewWindow{id_of(*window)}); }};
}

inline Done UseWindow(MPI_Win window) {
  append_fact(event::UseWindow{id_of(window), mpi::no_peer});
  return {};
}

inline Done UseWindow(MPI_Win window, int target) {
  append_fact(event::UseWindow{id_of(window), peer_of(target)});
  return {};
}

auto Access(MPI_Win window, int target, auto out, auto in) {
  return Measured(UseWindow(window, target), [=] {
    return target == MPI_PROC_NULL ? event::Transfer{}
                                   : event::Transfer{out.bytes_for(0), in.bytes_for(0)};
  });
}

inline auto OpenFile(const char* name, const MPI_File* file) {
  return OnSuccess{[=] { record::append(event::NewFile{id_of(*file)}, name); }};
}

inline Done UseFile(MPI_File file) {
  append_fact(event::UseFile{id_of(file)});
  return {};
}

auto AccessFile(MPI_File file, auto written, auto read) {
  return Measured(UseFile(file), [=] {
    return event::Transfer{written.bytes_for(0), read.bytes_for(0)};
  });
}

// A read can stop short at the end of the file.
class ReadFile {
 public:
  ReadFile(Stack& stack, MPI_File file, MPI_Status*& status) : status_(status, stack) {
    stack.statuses[0] = {};  // A read of nothing may leave it as it is.
    UseFile(file);
  }

  void after(int result) const {
    if (result == MPI_SUCCESS) append_fact(event::Transfer{0, count_in(*status_)});
  }

 private:
  OwnStatus status_;
};

}  // namespace weft::pmpi::WEFT_ABI
