#include "emulator/read/weft/index.hpp"

#include "emulator/read/weft/stream_indexer.hpp"
#include "emulator/text/text.hpp"

namespace weft {
namespace {

// The files of one process.
class ProcessIndexer {
 public:
  ProcessIndexer(std::span<const fs::path> paths, std::function<FilePart(const fs::path&)> part_of)
      : paths_(paths), part_of_(std::move(part_of)) {}

  // False if it should be tried again: without the checkpoints, or after a writer has overtaken it.
  bool index(bool is_first_try, Anomalies& anomalies) {
    streams.clear();
    segments_.reset();
    std::vector<StreamIndexer> indexers;
    std::shared_ptr<Checkpoints> checkpoints;
    for (const fs::path& path : paths_) {
      if (path.extension() != format::stream_suffix || has_been_dropped(path)) continue;
      if (!indexers.emplace_back(path, part_of_(path), anomalies).begin()) {
        indexers.pop_back();
        continue;
      }
      if (!path.stem().string().ends_with(".thread0")) continue;
      const fs::path beside = fs::path(path).replace_extension(format::checkpoints_suffix);
      if (is_first_try && std::ranges::count(paths_, beside) > 0)
        checkpoints = Checkpoints::of_file(beside, indexers.back().stream_id());
      if (part_of_(path).path == path)
        segments_.emplace(path, indexers.back().stream_id(), segment_numbers(is_first_try));
    }
    if (checkpoints != nullptr && !resume(*checkpoints, indexers)) return false;
    for (StreamIndexer& indexer : indexers) {
      if (auto index = std::move(indexer).run(segments_ ? &*segments_ : nullptr))
        streams.push_back(std::move(*index));
    }
    if (checkpoints != nullptr && !streams.empty()) {
      for (StreamIndex& stream : streams) stream.checkpoints = checkpoints;
      std::ranges::copy(checkpoints->some_anchors(), std::back_inserter(streams[0].anchors));
    }
    if (!segments_ || std::ranges::none_of(streams, &StreamIndex::is_in_segments)) return true;
    if (segments_->is_overtaken()) return false;
    segments_->finish(anomalies, std::ranges::all_of(streams, &StreamIndex::is_closed));
    return true;
  }

  bool has_segments() const {
    return std::ranges::any_of(
        paths_, [](const fs::path& path) { return segment_number(path).has_value(); });
  }

  std::vector<StreamIndex> streams;

 private:
  bool has_been_dropped(const fs::path& stream) const {
    std::error_code error;
    return !fs::exists(part_of_(stream).path, error) && !error && has_segments();
  }

  std::vector<uint32_t> segment_numbers(bool are_listed) const {
    std::vector<uint32_t> numbers;
    const auto add = [&](const fs::path& path) {
      const auto number = segment_number(path);
      if (number && are_of_one_process(path, paths_[0])) numbers.push_back(*number);
    };
    if (are_listed) {
      std::ranges::for_each(paths_, add);
    } else {
      std::ranges::for_each(fs::directory_iterator(fs::absolute(paths_[0]).parent_path()), add);
    }
    return numbers;
  }

  static bool resume(const Checkpoints& checkpoints, std::span<StreamIndexer> indexers) {
    const auto place = checkpoints.last([](const format::ChunkHeader& /*any*/) { return true; });
    const auto last = place ? checkpoints.read(*place) : nullptr;
    if (last == nullptr) return false;
    size_t resumed = 0;
    for (StreamIndexer& indexer : indexers) {
      const Checkpoint::Thread* own = last->find(indexer.stream_id());
      resumed += own != nullptr && indexer.resume(*own) ? 1 : 0;
    }
    return resumed == last->threads.size();
  }

  std::span<const fs::path> paths_;
  std::function<FilePart(const fs::path&)> part_of_;
  std::optional<SegmentIndex> segments_;
};

}  // namespace

std::string StreamIndex::attribute(std::string_view key) const {
  for (auto attribute = attributes.rbegin(); attribute != attributes.rend(); ++attribute) {
    if (attribute->key == key) return attribute->value;
  }
  return {};
}

std::string first_attribute_of(const fs::path& stream, std::string_view key) {
  Anomalies of_no_interest;
  StreamIndexer indexer(stream, {stream}, of_no_interest);
  try {
    return indexer.begin() && indexer.read_attributes_at({sizeof(format::StreamHeader)})
               ? indexer.first_attribute(key)
               : "";
  } catch (const Refusal&) {
    return "";
  }
}

bool are_of_one_process(const fs::path& one, const fs::path& other) {
  const auto stem_of = [](const fs::path& path) {
    const std::string name = path.filename().string();
    return name.substr(0, name.rfind(".thread"));
  };
  return stem_of(one) == stem_of(other);
}

std::vector<StreamIndex> index_process(std::span<const fs::path> paths,
                                       const std::function<FilePart(const fs::path&)>& part_of,
                                       Anomalies& anomalies) {
  constexpr int tries = 4;
  ProcessIndexer indexer(paths, part_of);
  for (int i = 0; i < tries; ++i) {
    Anomalies found(anomalies.is_strict());
    if (!indexer.index(i == 0, found)) continue;
    anomalies.add_all(found);
    return std::move(indexer.streams);
  }
  anomalies.add(
      Anomaly::damaged_file,
      fmt::format("the segments of {} are missing or damaged, and with them its events",
                  indexer.streams.empty() ? paths[0].string() : indexer.streams[0].path.string()));
  return {};
}

}  // namespace weft
