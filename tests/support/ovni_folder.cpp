#include "tests/support/ovni_folder.hpp"

#include "emulator/run/open_run.hpp"

#include "emulator/convert/conversion.hpp"

namespace weft::test {

void OvniFolder::add_thread(int tid, const std::vector<OvniEvent>& events, const std::string& more,
                            const std::string& loom) {
  const std::string stream = fmt::format("loom.{}/proc.1/thread.{}/stream.", loom, tid);
  write(
      stream + "json",
      fmt::format(R"({{"version": 3, "ovni": {{"part": "thread", "tid": {}, "pid": 1, "loom": "{}",
      "app_id": 1, "finished": 1, "require": {{"ovni": "1.1.0", "mpi": "1.0.0", "kernel": "1.0.0",
      "openmp": "1.2.1", "nosv": "2.7.0"}},
      "loom_cpus": [{{"index": 0, "phyid": 0}}, {{"index": 1, "phyid": 1}}] {}}}}})",
                  tid, loom, more));
  std::string bytes("ovni\1\0\0\0", 8);
  const auto raw = [](const auto& value) {
    return std::string(text_of(std::as_bytes(std::span(&value, 1))));
  };
  for (const OvniEvent& event : events) {
    std::string payload(text_of(std::as_bytes(std::span(event.payload))));
    char flags = static_cast<char>(payload.empty() ? 0 : payload.size() - 1);
    if (!event.text.empty()) {
      payload += event.text + '\0';
      payload.insert(0, raw(static_cast<uint32_t>(payload.size())));
      flags = 0x13;
    }
    bytes += flags + event.code + raw(event.time) + payload;
  }
  write(stream + "obs", bytes);
}

void OvniFolder::convert(Anomalies& anomalies) {
  const mpi::Run run = open_run(path(), {}, anomalies);
  weft::convert(run, {.folder = path(), .breakdowns = breakdowns}, anomalies);
}

Steps OvniFolder::steps(const std::string& view, int row, int type) const {
  std::ifstream prv(path() / (view + ".prv"));
  const std::string pattern = fmt::format("2:0:1:1:{}:%ld:{}:%ld", row, type);
  Steps found;
  for (std::string line; std::getline(prv, line);) {
    int64_t time = 0, value = 0;
    if (std::sscanf(line.c_str(), pattern.c_str(), &time, &value) == 2)
      found.emplace_back(time, value);
  }
  return found;
}

}  // namespace weft::test
