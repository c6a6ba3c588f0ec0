// The roles of one-sided calls and of MPI-IO.
#pragma once

#include "pmpi_wrappers/roles/amounts.hpp"

namespace weft::pmpi::WEFT_ABI {

inline auto NewWindow(const MPI_Win* window) {
  return OnSuccess{[=] {
    live_handles.add(mpi::Object::window, *window);
    record::append(event::NewWindow{id_of(*window)});
  }};
}

inline Done Memory(int64_t size, int64_t unit) {
  append_fact(event::WindowMemory{size, unit});
  return {};
}

inline Done Fence(int assertions) {
  if ((assertions & MPI_MODE_NOSUCCEED) != 0) append_fact(event::LastFence{});
  return {};
}

inline Done UseWindow(MPI_Win window) {
  append_fact(event::UseWindow{id_of(window), mpi::no_peer});
  return {};
}

inline Done UseWindow(MPI_Win window, int target) {
  append_fact(event::UseWindow{id_of(window), peer_of(target)});
  return {};
}

inline Done Lock(int type, int target, MPI_Win window) {
  UseWindow(window, target);
  if (type == MPI_LOCK_EXCLUSIVE) append_fact(event::ExclusiveLock{});
  return {};
}

// As ranks of the window.
void record_partners(MPI_Group group, MPI_Win window, bool are_needed);
inline auto Epoch(MPI_Group group, MPI_Win window, bool needs_group) {
  // Only MPI_Win_start can wait.
  return as_early_as_is_safe(
      needs_group && live_handles.has(mpi::Object::group, group) &&
          live_handles.has(mpi::Object::window, window),
      [=] { record_partners(group, window, needs_group); },
      [=] {
        live_handles.add(mpi::Object::group, group);
        live_handles.add(mpi::Object::window, window);
      });
}

// A poll that fails has no facts.
inline auto TestWindow(MPI_Win window, const int* flag) {
  return OnSuccess{[=](auto& out) {
    if (*flag != 0) out.add(event::UseWindow{id_of(window), mpi::no_peer});
  }};
}

auto Access(MPI_Win window, int target, auto out, auto in) {
  return Measured(UseWindow(window, target), [=] {
    return target == MPI_PROC_NULL ? event::Transfer{}
                                   : event::Transfer{out.bytes_for(0), in.bytes_for(0)};
  });
}

// Its datatypes must have the signature of the target's.
inline Done Origin(Direction direction, const void* buffer, int64_t count, MPI_Datatype type,
                   bool is_used = true) {
  if (!is_used) return {};
  note_amount(direction, count, type);
  if (buffer == nullptr && count > 0) append_fact(event::NullOrigin{id_of(type)});
  return {};
}

inline Done Target(int64_t displacement, int64_t count, MPI_Datatype type) {
  note_amount(Direction::target, count, type);
  append_fact(event::Displacement{displacement});
  return {};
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
