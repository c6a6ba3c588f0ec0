#include "emulator/write/dump/clog2_text.hpp"

#include <map>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

using clog2::Type;

std::string body_of(const clog2::Record& r, const std::map<int32_t, std::string>& formats) {
  static const std::map<int32_t, std::string> comm_events = {
      {clog2::world, "CommWorldCreate"},
      {clog2::self, "CommSelfCreate"},
      {clog2::freed, "CommFree"},
      {clog2::intra, "IntraCommCreate"},
      {clog2::local_group, "LocalIntraComm"},
      {clog2::remote_group, "RemoteIntraComm"},
      {clog2::inter, "InterCommCreate"}};
  const int32_t first = r.word(24);
  switch (r.type()) {
    case Type::state:
      return fmt::format("state={} s_et={} e_et={} color={} name={} fmt={}", first, r.word(28),
                         r.word(32), r.text(40, 24), r.text(64, 32), r.text(96, 40));
    case Type::event:
      return fmt::format("et={} color={} name={} fmt={}", first, r.text(32, 24), r.text(56, 32),
                         r.text(88, 40));
    case Type::constant:
      return fmt::format("et={} name={} value={}", first, r.text(32, 32), r.word(28));
    case Type::cargo:
      return fmt::format(
          "et={} bytes={}{}", first, r.text(32, 32),
          formats.contains(first) ? " cargo=" + clog2::format_cargo(formats.at(first), r) : "");
    case Type::message:
      return fmt::format("et={} icomm={} rank={} tag={} sz={}",
                         first == clog2::send ? "send" : "recv", r.word(28), r.word(32), r.word(36),
                         r.word(40));
    case Type::collective:
      return fmt::format("et={} root={} sz={}", first, r.word(28), r.word(32));
    case Type::communicator:
      return fmt::format(
          "et={:15} icomm={} rank={} wrank={} gcomm={}-{:f}-{}",
          comm_events.contains(first) ? comm_events.at(first) : std::to_string(first), r.word(28),
          r.word(32), r.word(36), r.word(40), r.at<double>(44), r.text(52, 20));
    case Type::source:
      return fmt::format("srcid={} line={} file={}", first, r.word(28), r.text(32, 40));
    case Type::shift:
      return fmt::format("shift={:f}", r.at<double>(24));
    default:
      return fmt::format("et={}", first);
  }
}

}  // namespace

void write_clog2_records(const clog2::File& file, bool only_counts, std::FILE* out,
                         Anomalies& anomalies) {
  std::map<int32_t, std::string> formats;
  std::map<std::string_view, uint64_t> counts;
  const auto name_of = [](const clog2::Record& record) {
    return clog2::types[static_cast<size_t>(record.type())].name;
  };
  file.read(anomalies, [&](const clog2::Record& record) {
    ++counts[name_of(record)];
    if (record.type() == Type::state && !record.text(96, 40).empty())
      formats[record.word(28)] = formats[record.word(32)] = record.text(96, 40);
    if (record.type() == Type::event && !record.text(88, 40).empty())
      formats[record.word(24)] = record.text(88, 40);
  });
  if (only_counts) {
    for (const auto& [name, count] : counts) fmt::print(out, "{:4} {:>12}\n", name, count);
    return;
  }
  Anomalies reported_above;
  file.read(reported_above, [&](const clog2::Record& record) {
    fmt::print(out, "ts={:f} icomm={} rank={} thd={} type={:4} {}\n", record.time(), record.comm(),
               record.rank(), record.thread(), name_of(record),
               printable(body_of(record, formats)));
  });
}

}  // namespace weft
