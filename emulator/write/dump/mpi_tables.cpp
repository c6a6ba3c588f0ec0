#include "emulator/write/dump/mpi_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/order/merge.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/dump/member_names.hpp"

namespace weft {
namespace {

std::string or_unknown(int64_t bytes) { return bytes < 0 ? "?" : std::to_string(bytes); }

class Rows : public mpi::Listener {
 public:
  Rows(const mpi::Run& run, MpiTable table, std::FILE* out, Anomalies& anomalies)
      : share(run.trace),
        model(run, share, *this, anomalies),
        run_(run),
        table_(table),
        out_(out) {}

  void message(const mpi::Envelope& envelope, const mpi::Half& send,
               const mpi::Half& receive) override {
    const mpi::Pausing pausing = pausing_of(send, receive, run_.trace.read_from);
    if (pausing == mpi::Pausing::inside) return;
    print_message(envelope, &send, &receive,
                  pausing == mpi::Pausing::across_edge ? "crosses the edge of a pause" : "matched");
  }

  void unmatched(const mpi::Envelope& envelope, const mpi::Half& half, bool is_send,
                 mpi::Mismatch why) override {
    const bool is_dropped = why == mpi::Mismatch::partner_dropped;
    print_message(envelope, is_send ? &half : nullptr, is_send ? nullptr : &half,
                  fmt::format("{}{}", is_dropped ? "" : "unmatched: ", reason_for(why)));
  }

  void operation(const mpi::Operation& operation) override {
    if (table_ != MpiTable::collectives) return;
    std::vector<mpi::Participant> members = operation.participants;
    std::ranges::sort(members, {}, [&](const auto& member) {
      return run_.trace.process_of(member.posted.thread).app;
    });
    for (const mpi::Participant& member : members) {
      if (member.posted.visibility == mpi::Visibility::paused) continue;
      print(run_.definitions.communicators.label(operation.comm),
            operation.start == 0 ? std::to_string(operation.number)
                                 : fmt::format("{}.{}", operation.number, operation.start),
            mpi::spec_of(member.posted.function).name(),
            short_name(run_.trace.process_of(member.posted.thread)),
            member.details.is_root ? "root" : "-", or_unknown(member.details.sent),
            or_unknown(member.details.received), member.posted.entry, exit_of(member.completed),
            model.sites()[member.posted.site].place);
    }
  }

  void print(const auto&... cells) const {
    fmt::print(out_, "{}\n", fmt::join(std::array{printable(fmt::to_string(cells))...}, "\t"));
  }

  const Share share;
  mpi::Model model;

 private:
  static std::string exit_of(const mpi::Call& call) {
    return call.exit == never ? "-" : std::to_string(call.exit);
  }

  void print_message(const mpi::Envelope& envelope, const mpi::Half* send, const mpi::Half* receive,
                     const std::string& status) const {
    if (table_ != MpiTable::messages) return;
    const mpi::Half& known = send != nullptr ? *send : *receive;
    const auto end = [&](const mpi::Half* half, int32_t slot) {
      return half != nullptr ? short_name(run_.trace.process_of(half->posted.thread))
                             : member_name(run_, envelope.comm, slot);
    };
    const auto site = [&](const mpi::Half* half) {
      return half != nullptr ? model.sites()[half->posted.site].place : "-";
    };
    print(end(send, envelope.source), end(receive, envelope.destination),
          envelope.tag == mpi::any_tag ? "any" : std::to_string(envelope.tag),
          or_unknown(known.bytes < 0 && receive != nullptr ? receive->bytes : known.bytes),
          known.count, model.datatypes()[known.datatype].label(),
          run_.definitions.communicators.label(envelope.comm),
          send != nullptr ? std::to_string(send->posted.entry) : "-",
          receive != nullptr ? exit_of(receive->completed) : "-", site(send), site(receive),
          status);
  }

  const mpi::Run& run_;
  MpiTable table_;
  std::FILE* out_;
};

void print_communicators(const mpi::Run& run, const Rows& rows) {
  const mpi::Communicators& communicators = run.definitions.communicators;
  rows.print("number", "name", "parent", "members");
  for (const CommId id : communicators.all.ids()) {
    const mpi::Groups& comm = communicators.groups_of(id);
    std::string members;
    for (int32_t slot = 0; slot < std::ssize(comm.members); ++slot) {
      members += (slot == 0               ? ""
                  : slot == comm.sizes[0] ? " | "
                                          : " ") +
                 member_name(run, id, slot);
    }
    const CommId parent = communicators.all[id].parent;
    rows.print(id + 1, communicators.label(id),
               parent == unknown_comm ? "-" : std::to_string(parent + 1), members);
  }
}

}  // namespace

void write_mpi_table(const mpi::Run& run, MpiTable table, std::FILE* out, Anomalies& anomalies) {
  if (run.trace.format != Format::weft)
    throw Refusal("{} is an ovni trace, which records no messages", run.trace.folder.string());
  Rows rows(run, table, out, anomalies);
  if (table == MpiTable::communicators) return print_communicators(run, rows);
  if (table == MpiTable::messages) {
    rows.print("from", "to", "tag", "bytes", "count", "datatype", "communicator", "sent_ns",
               "received_ns", "send_site", "receive_site", "status");
  } else if (table == MpiTable::collectives) {
    rows.print("communicator", "number", "function", "rank", "root", "sent", "received", "entry_ns",
               "exit_ns", "site");
  }
  for (Merge merge(run.trace, anomalies); merge.next();)
    rows.model.apply_and_settle(merge.thread(), merge.event());
  rows.model.finish(Workers::alone());
  if (table != MpiTable::datatypes) return;
  rows.print("name", "size", "extent", "layout");
  for (mpi::TypeId id = 1; id < rows.model.datatypes().size(); ++id) {
    const mpi::Datatype& type = rows.model.datatypes()[id];
    if (!type.layout.empty())
      rows.print(type.name.empty() ? "-" : type.name, type.size, type.extent, type.layout);
  }
}

}  // namespace weft
