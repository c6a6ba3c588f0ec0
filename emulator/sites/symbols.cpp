#include "emulator/sites/symbols.hpp"

#include "emulator/sites/binary_file.hpp"
#include "tracer/format/file_stamp.hpp"
#include "tracer/format/layout.hpp"

namespace weft {
namespace {

// The one that ran, or else the copy that the tracer has kept. Null if there is neither.
std::shared_ptr<BinaryFile> find_binary(const Trace& trace, const Module& module,
                                        Anomalies& anomalies) {
  const bool has_stamp = module.build_id.starts_with('@');
  std::shared_ptr<BinaryFile> file = BinaryFile::open(module.path);
  if (file && module.build_id ==
                  (has_stamp ? format::file_stamp(module.path.c_str()).data() : file->build_id()))
    return file;
  const char* fault = file ? "has been rebuilt since the run (its build id differs)"
                      : BinaryFile::is_supported ? "cannot be read"
                                                 : "cannot be read by a weft built without libdw";
  if (module.build_id.find('/') == std::string::npos)
    file = BinaryFile::open(trace.folder / ".." / format::binaries_folder / module.build_id);
  if (file && (has_stamp || file->build_id() == module.build_id)) return file;
  anomalies.add_once(
      Anomaly::call_sites,
      fmt::format("{} {}, so its call sites are shown as offsets", module.path, fault));
  return nullptr;
}

}  // namespace

std::shared_ptr<Symbols> Symbols::of(const Trace& trace, const Module& module,
                                     Anomalies& anomalies) {
  auto symbols = std::make_shared<Symbols>();
  if (module.path.starts_with('[')) return symbols;  // The kernel's own code is in no file.
  if (trace.packed_places != nullptr) {
    const auto packed = trace.packed_places->find(module.build_id);
    if (packed != trace.packed_places->end()) symbols->known_ = packed->second;
    return symbols;
  }
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>, std::shared_ptr<Symbols>> opened;
  const std::lock_guard lock(mutex);
  const std::pair key(module.path, module.build_id);
  if (const auto found = opened.find(key); found != opened.end()) return found->second;
  symbols->file_ = find_binary(trace, module, anomalies);
  if (symbols->file_ != nullptr) opened[key] = symbols;
  return symbols;
}

std::vector<CodePlace> Symbols::find(const PlaceQuery& query) {
  const std::lock_guard lock(mutex_);
  if (const auto found = known_.find(query); found != known_.end()) return found->second;
  if (file_ == nullptr) return {};
  return known_[query] = file_->find(query);
}

KnownPlaces Symbols::known() {
  const std::lock_guard lock(mutex_);
  return known_;
}

}  // namespace weft
