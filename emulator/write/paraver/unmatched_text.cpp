#include "emulator/write/paraver/unmatched_text.hpp"

#include "emulator/text/text.hpp"
#include "emulator/write/dump/member_names.hpp"

namespace weft {

std::string describe_unmatched(const mpi::Run& run, const mpi::Model& model,
                               const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                               mpi::Mismatch why) {
  return fmt::format(
      "{} of {} at {} ({} ns) {} rank {}, tag {}{}, on {}: {}",
      mpi::spec_of(half.posted.function).name(), run.trace.thread_name(half.posted.thread),
      model.sites().numbers.own(half.posted.site).place, half.posted.entry, is_send ? "to" : "from",
      member_name(run, envelope.comm, is_send ? envelope.destination : envelope.source),
      envelope.tag == mpi::any_tag ? "any" : std::to_string(envelope.tag),
      half.bytes < 0 ? "" : ", " + counted(half.bytes, "byte"),
      run.definitions.communicators.label(envelope.comm), reason_for(why));
}

}  // namespace weft
