#include "emulator/read/weft/strangers.hpp"

#include <algorithm>
#include <regex>
#include <set>

namespace weft {
namespace {

namespace attribute = format::attribute;

[[noreturn]] void refuse(const StreamIndex& one, const StreamIndex& other, const char* evidence) {
  throw Refusal("{} and {} are of two launches{}; move the streams of one to a folder of their own",
                one.path.string(), other.path.string(), evidence);
}

// A process that is started without a launcher also has the id under which it spawns.
void compare_launch_ids(const Streams& streams) {
  const auto first = std::ranges::find_if(
      streams, [](const auto& stream) { return !stream->attribute(attribute::launch).empty(); });
  if (first == streams.end()) return;
  std::set<std::string> linked = {(*first)->attribute(attribute::launch)};
  for (size_t known = 0; std::exchange(known, linked.size()) < linked.size();) {
    for (const auto& stream : streams) {
      std::set<std::string> own;
      for (const StreamIndex::Attribute& said : stream->attributes) {
        if (said.key == attribute::launch) own.insert(said.value);
      }
      if (std::ranges::any_of(own, [&](const std::string& id) { return linked.contains(id); }))
        linked.merge(own);
    }
  }
  for (const auto& stream : streams) {
    const std::string id = stream->attribute(attribute::launch);
    if (!id.empty() && !linked.contains(id)) refuse(**first, *stream, "");
  }
}

// Not every launcher gives an id. But the ranks of a job agree on its size, and none can pass
// MPI_Init and MPI_Finalize before another has started.
void compare_ranks(const Streams& streams) {
  struct OnOneClock {
    const StreamIndex *last_to_start = nullptr, *first_to_end = nullptr;
  };
  const auto start_of = [](const StreamIndex* stream) { return stream->anchors[0].nanoseconds; };
  const auto end_of = [](const StreamIndex* stream) { return stream->anchors.back().nanoseconds; };
  std::map<std::string, const StreamIndex*> first_of_job;
  std::map<std::pair<std::string, std::string>, OnOneClock> clocks;
  for (const auto& stream : streams) {
    const std::string job = stream->attribute(attribute::job),
                      ranks = stream->attribute(attribute::ranks),
                      clock = stream->attribute(attribute::clock_id);
    if (ranks.empty() || ranks == "1" || clock.empty()) continue;
    const StreamIndex* first = first_of_job.try_emplace(job, stream.get()).first->second;
    if (first->attribute(attribute::ranks) != ranks)
      refuse(*first, *stream, ", with different numbers of ranks");
    if (stream->attribute(attribute::mpi_threads).empty()) continue;  // Sessions need not meet.
    auto& [starter, ender] = clocks[{job, stream->attribute(attribute::host) + clock}];
    if (starter == nullptr || start_of(stream.get()) > start_of(starter)) starter = stream.get();
    if (stream->is_closed &&
        stream->attribute(attribute::mpi_state) == format::mpi_state::finalized &&
        (ender == nullptr || end_of(stream.get()) < end_of(ender)))
      ender = stream.get();
    if (ender != nullptr && end_of(ender) < start_of(starter))
      refuse(*ender, *starter, ": the first had ended when the second began");
  }
}

}  // namespace

std::map<fs::path, fs::path> find_copies(const Streams& streams) {
  const auto identity = [](const StreamIndex& stream) {
    return std::tuple(stream.stream_id, stream.attribute(attribute::process_id),
                      stream.attribute(attribute::tid));
  };
  // Of equal ones, the original has the shortest name of the tracer's kind.
  const auto merit = [](const StreamIndex& stream) {
    static const std::regex own_kind(R"([\w.-]+\.thread\d+\.stream)");
    return std::tuple(stream.intact_size + stream.unflushed_size,
                      std::regex_match(stream.path.filename().string(), own_kind),
                      -std::ssize(stream.path.native()));
  };
  std::map<std::tuple<uint64_t, std::string, std::string>, const StreamIndex*> originals;
  for (const auto& stream : streams) {
    const StreamIndex*& best = originals[identity(*stream)];
    if (best == nullptr || merit(*stream) > merit(*best)) best = stream.get();
  }
  std::map<fs::path, fs::path> copies;
  for (const auto& stream : streams) {
    const StreamIndex* original = originals[identity(*stream)];
    if (original != stream.get()) copies[stream->path] = original->path;
  }
  return copies;
}

void refuse_two_launches(const Streams& streams) {
  compare_launch_ids(streams);
  compare_ranks(streams);
}

}  // namespace weft
