#include "emulator/trace/anomalies.hpp"

#include <algorithm>
#include <cereal/types/set.hpp>

#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

constexpr size_t max_examples = 4;

constexpr std::pair<std::string_view, Severity> anomaly_specs[] = {
#define WEFT_ANOMALY(id, name, severity) {name, Severity::severity},
#include "emulator/trace/anomalies.def"
#undef WEFT_ANOMALY
};

// A fault and a remark may share a name.
auto find_kind(auto& kinds, std::string_view name, Severity severity) {
  return std::ranges::find_if(kinds, [&](const Anomalies::Kind& kind) {
    return kind.name == name && kind.severity == severity;
  });
}

// Returns whether it is now the first.
bool keep_example(Anomalies::Kind& kind, const std::string& message, Anomalies::Place place) {
  const ptrdiff_t index = std::ranges::upper_bound(kind.places, place) - kind.places.begin();
  if (index == max_examples) return false;
  kind.places.insert(kind.places.begin() + index, std::move(place));
  kind.examples.insert(kind.examples.begin() + index, message);
  kind.examples.resize(std::min(kind.examples.size(), max_examples));
  kind.places.resize(kind.examples.size());
  return index == 0;
}

}  // namespace

void serialize(auto& archive, Anomalies::Kind& kind) {
  archive(kind.name, kind.severity, kind.count, kind.examples, kind.places, kind.distinct);
}

void Anomalies::add(Anomaly anomaly, const std::string& message) {
  add_at(anomaly, message, {phase_, 0, ""});
}

void Anomalies::add_numbered(Anomaly anomaly, uint64_t number, const std::string& message) {
  add_at(anomaly, message, {phase_ + phase_ % 2, number, message});
}

void Anomalies::add_once(Anomaly anomaly, const std::string& message) {
  note_once(anomaly_specs[static_cast<size_t>(anomaly)].first, message);
}

void Anomalies::note_once(std::string_view name, const std::string& message) {
  Kind& kind = kind_named(name, Severity::remark);
  if (kind.distinct.insert(message).second) note(kind, message, {0, 0, message});
}

void Anomalies::add_at(Anomaly anomaly, const std::string& message, Place place) {
  const auto& [name, severity] = anomaly_specs[static_cast<size_t>(anomaly)];
  if (strict_ && severity != Severity::remark) throw Refusal("{} [{}]", message, name);
  note(kind_named(name, severity), message, std::move(place));
}

void Anomalies::relay(const std::string& source, const Anomalies& found) {
  const auto lacks = found.of_kind(Anomaly::not_in_the_file).examples;
  for (const std::string& message : found.messages()) {
    // What a format lacks is the same for each of its files.
    const bool is_told = !lacks.empty() && message.starts_with(lacks[0]) &&
                         std::ranges::any_of(kinds_, [&](const Kind& kind) {
                           return std::ranges::count(kind.examples, message) > 0;
                         });
    if (!is_told) note(kind_named(source, Severity::remark), message, {phase_, 0, ""});
  }
}

Anomalies::Kind& Anomalies::kind_named(std::string_view name, Severity severity) {
  const auto kind = find_kind(kinds_, name, severity);
  return kind != kinds_.end() ? *kind : kinds_.emplace_back(Kind{std::string(name), severity});
}

void Anomalies::note(Kind& kind, const std::string& message, Place place) {
  ++kind.count;
  if (keep_example(kind, message, std::move(place))) sort_kinds();
}

void Anomalies::sort_kinds() {
  std::ranges::stable_sort(kinds_, {}, [](const Kind& kind) { return kind.places.front(); });
}

Anomalies Anomalies::beside() const {
  Anomalies empty(strict_);
  empty.phase_ = phase_;
  return empty;
}

void Anomalies::add_all(const Anomalies& more) {
  add_from(phase_, more);
  phase_ += more.phase_;
}

void Anomalies::add_from(uint64_t first_phase, const Anomalies& more) {
  for (const Kind& other : more.kinds_) {
    for (const std::string& message : other.distinct) note_once(other.name, message);
    if (!other.distinct.empty()) continue;
    Kind& kind = kind_named(other.name, other.severity);
    kind.count += other.count;
    for (size_t i = 0; i < other.examples.size(); ++i) {
      const auto& [phase, number, message] = other.places[i];
      // Several workers can notice one thing. Only one finds a numbered one.
      if (number == 0 && std::ranges::count(kind.examples, other.examples[i]) > 0) {
        --kind.count;
        continue;
      }
      keep_example(kind, other.examples[i], {first_phase + phase, number, message});
    }
  }
  sort_kinds();
}

void Anomalies::pool(Workers& workers) {
  if (workers.is_alone()) return;
  Anomalies all = beside(), theirs;
  gather(workers, Workers::To::all, kinds_, [&](uint32_t /*worker*/, std::vector<Kind>& kinds) {
    theirs.kinds_.swap(kinds);
    all.interleave(theirs);
  });
  *this = std::move(all);
}

Anomalies::Kind Anomalies::of_kind(Anomaly anomaly) const {
  const auto& [name, severity] = anomaly_specs[static_cast<size_t>(anomaly)];
  const auto kind = find_kind(kinds_, name, severity);
  return kind == kinds_.end() ? Kind{} : *kind;
}

bool Anomalies::has_loss() const {
  return std::ranges::count(kinds_, Severity::loss, &Kind::severity) > 0;
}

std::vector<std::string> Anomalies::messages() const {
  std::vector<std::string> lines;
  for (const Kind& kind : kinds_) {
    for (const std::string& example : kind.examples) {
      lines.push_back(fmt::format("{} [{}]", example, kind.name));
    }
    if (kind.count > kind.examples.size()) {
      lines.push_back(
          fmt::format("and {} more [{}]", kind.count - kind.examples.size(), kind.name));
    }
  }
  return lines;
}

}  // namespace weft
