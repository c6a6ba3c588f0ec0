#include "emulator/read/weft/pack.hpp"

#include "emulator/files/json.hpp"
#include "tracer/format/checksum.hpp"

namespace weft {
namespace {

nlohmann::json read_table(const fs::path& path) {
  const InputFile file(path);
  PackEnd end{};
  std::string text;
  const uint64_t room = file.size() - std::min(file.size(), sizeof(PackStart) + sizeof end);
  if (file.read(sizeof(PackStart) + room, end) && end.table_size <= room) {
    text.resize(end.table_size);
    file.read(sizeof(PackStart) + room - text.size(), std::as_writable_bytes(std::span(text)));
  }
  if (text.empty() || format::checksum(bytes_of(text)) != end.table_checksum)
    throw Refusal("{} is cut, or its end is damaged; copy or pack it again", path.string());
  if (end.version > PackEnd().version)
    throw Refusal(
        "{} is a packed trace of version {}, and this weft reads up to {}; use a newer weft",
        path.string(), end.version, PackEnd().version);
  return parse_json(text, path);
}

PlacesByBuild read_places(const nlohmann::json& table) {
  PlacesByBuild builds;
  for (const auto& [build, answers] : table.items()) {
    KnownPlaces& known = builds[build];
    for (const nlohmann::json& answer : answers) {
      std::vector<CodePlace>& places = known[{answer.at(0), answer.at(1), answer.at(2)}];
      for (const nlohmann::json& place : answer.at(3))
        places.push_back({place.at(0), place.at(1), place.at(2)});
    }
  }
  return builds;
}

}  // namespace

bool Pack::is_one(const fs::path& path) {
  PackStart start{{}};
  return fs::is_regular_file(path) && InputFile(path).read(0, start) &&
         start.magic == PackStart().magic;
}

Pack Pack::open(const fs::path& path, Trace& trace, Anomalies& anomalies) {
  Pack pack;
  try {
    const nlohmann::json table = read_table(path);
    for (const auto& [name, place] : table.at("streams").items())
      pack.streams[path / name] = {path, place.at(0), place.at(1)};
    for (const nlohmann::json& loss : table.at("losses"))
      anomalies.add(Anomaly::damaged_file, loss.get<std::string>());
    trace.packed_places = std::make_shared<PlacesByBuild>(read_places(table.at("places")));
    if (table.contains("clock_offsets")) trace.packed_offsets = table["clock_offsets"];
  } catch (const nlohmann::json::exception& error) {
    throw Refusal("{} has a bad table of contents: {}", path.string(),
                  std::string_view(error.what()).substr(0, 300));
  }
  return pack;
}

std::vector<fs::path> Pack::paths() const {
  std::vector<fs::path> all;
  for (const auto& [name, part] : streams) all.push_back(name);
  return all;
}

}  // namespace weft
