#include "tests/support/weft_folder.hpp"

#include "emulator/run/open_run.hpp"

#include <sstream>

#include "tracer/format/checksum.hpp"
#include "tracer/format/encoder.hpp"

namespace weft::test {

void Rank::add(Code code, int64_t time, const std::string& payload) {
  const auto put = [&](uint32_t word) {
    records_.append(reinterpret_cast<const char*>(&word), sizeof word);
  };
  if (format::has_clock(code)) {
    last_time_ = time;
    const uint64_t reading = clock(time) + 1'000'000'000'000;
    put(format::record_head(format::high_clock_code, sizeof(uint32_t)));
    put(reading >> 32);
    clocks_.push_back(static_cast<uint32_t>(reading));
  }
  put(format::record_head(code, payload.size()));
  records_ += payload;
}

void WeftFolder::start() {
  for (int number = 0; Rank & rank : ranks) {
    rank.add(event::ThreadExecute{-1, event::created_by_weft}, 0);
    rank.add(event::World{world, 2, number++, static_cast<int32_t>(ranks.size())}, 0);
    rank.add(event::NewType{byte_type, 1, 1}, 0);
  }
}

void WeftFolder::write_streams() const {
  namespace key = format::attribute;
  for (int number = 0; Rank rank : ranks) {
    if (!rank.is_killed) rank.add(event::ThreadEnd{}, rank.last_time_);
    format::StreamHeader header;
    header.checksum = format::header_checksum(header);
    format::Attributes attributes;
    attributes.add(key::host, rank.host)
        .add(key::process_id, number)
        .add(key::rank, number)
        .add(key::ranks, std::ssize(ranks));
    const std::vector<uint32_t> newest_first(rank.clocks_.rbegin(), rank.clocks_.rend());
    const auto high =
        static_cast<uint32_t>((rank.clock(rank.last_time_) + 1'000'000'000'000) >> 32);
    format::Encoder encoder;
    const Bytes events = encoder.encode(
        {bytes_of(rank.records_), newest_first, high},
        format::chunk_flag::has_definitions | (rank.is_killed ? 0 : format::chunk_flag::last), {});
    write(fmt::format("{}.stream", number++),
          std::string(reinterpret_cast<const char*>(&header), sizeof header) +
              attributes.chunk({}) + std::string(text_of(events)));
  }
}

mpi::Run WeftFolder::open(Anomalies& anomalies) {
  write_streams();
  return open_run(path(), {}, anomalies);
}

ConversionResult WeftFolder::convert(Anomalies& anomalies, const Selection& selection) {
  mpi::Run run = open(anomalies);
  clocks = run.clocks;
  return weft::convert(run, {.folder = path(), .views = {"mpi"}, .selection = selection},
                       anomalies);
}

std::vector<std::vector<int64_t>> WeftFolder::records(char kind) const {
  std::vector<std::vector<int64_t>> found;
  std::ifstream prv(path() / "mpi.prv");
  for (std::string line; std::getline(prv, line);) {
    if (line[0] != kind) continue;
    std::istringstream fields(line);
    found.emplace_back();
    for (std::string field; std::getline(fields, field, ':');)
      found.back().push_back(std::stoll(field));
  }
  return found;
}

}  // namespace weft::test
