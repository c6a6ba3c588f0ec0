#include "emulator/read/weft/shared_index.hpp"

#include <cereal/types/memory.hpp>

#include "emulator/workers/packing.hpp"

namespace weft {

void serialize(auto& archive, StreamIndex::Attribute& attribute) {
  archive(attribute.key, attribute.value, attribute.written_at);
}

void serialize(auto& archive, StreamIndex& index) {
  archive(index.stream_id, index.file_size, index.intact_size, index.definitions_end,
          index.attributes, index.anchors, index.is_closed, index.has_regions, index.stop_errno,
          index.unflushed_size, index.ordinal, index.event_chunks, index.checkpoints, index.pieces,
          index.is_in_segments);
}

std::vector<std::shared_ptr<StreamIndex>> index_streams(std::vector<fs::path> paths,
                                                        const Pack* pack, Anomalies& anomalies,
                                                        Workers& workers) {
  gather(workers, Workers::To::all, std::vector<std::string>(paths.begin(), paths.end()),
         [&](uint32_t /*first*/, const auto& names) { paths.assign(names.begin(), names.end()); });
  const auto part_of = [&](const fs::path& path) {
    return pack != nullptr ? pack->streams.at(path) : FilePart{path};
  };
  Anomalies found(anomalies.is_strict());
  std::map<size_t, StreamIndex> own;
  const auto first_of = [&](size_t worker) {
    size_t file = paths.size() * worker / workers.count();
    while (file > 0 && file < paths.size() && are_of_one_process(paths[file - 1], paths[file]))
      ++file;
    return file;
  };
  for (size_t file = first_of(workers.index()), last = first_of(workers.index() + 1);
       file < last;) {
    size_t end = file + 1;
    while (end < last && are_of_one_process(paths[file], paths[end])) ++end;
    for (StreamIndex& index :
         index_process(std::span(paths).first(end).subspan(file), part_of, found)) {
      while (paths[file] != index.path) ++file;
      own.emplace(file, std::move(index));
    }
    file = end;
  }
  found.pool(workers);
  anomalies.add_all(found);

  std::vector<std::shared_ptr<StreamIndex>> streams;
  gather(workers, Workers::To::all, own, [&](uint32_t worker, auto& indexes) {
    for (auto& [file, index] : worker == workers.index() ? own : indexes) {
      index.path = paths[file];
      index.bytes = part_of(index.path);
      streams.push_back(std::make_shared<StreamIndex>(std::move(index)));
    }
  });
  return streams;
}

// Each parcel is a stream's number, then its events.
void hand_over_buffers(const Trace& trace, std::span<const std::shared_ptr<StreamIndex>> streams,
                       Workers& workers) {
  if (workers.is_alone()) return;
  const Share share(trace, workers);
  std::map<std::string, uint32_t> readers;
  for (const ThreadId thread : trace.threads.ids())
    readers[trace.threads[thread].file] = share.worker_of(thread);
  std::vector<std::string> parcels(workers.count());
  for (size_t number = 0; number < streams.size(); ++number) {
    std::string events;
    events.swap(streams[number]->unflushed);
    if (!events.empty())
      parcels[readers[streams[number]->path]].append(
          text_of(std::as_bytes(std::span(&number, 1)))) += events;
  }
  std::vector<Bytes> out(parcels.size());
  std::ranges::transform(parcels, out.begin(), bytes_of);
  std::vector<std::byte> in;
  workers.exchange(out, in);
  for (Bytes rest = in; !rest.empty();) {
    StreamIndex& stream = *streams[load<size_t>(rest)];
    stream.unflushed = text_of(rest.subspan(sizeof(size_t), stream.unflushed_size));
    rest = rest.subspan(sizeof(size_t) + stream.unflushed_size);
  }
}

}  // namespace weft
