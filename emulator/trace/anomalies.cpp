#include "emulator/trace/anomalies.hpp"

#include <algorithm>

#include "emulator/workers/packing.hpp"

namespace weft {
namespace {

constexpr size_t most_examples = 4;

}  // namespace

void serialize(auto& archive, Anomalies::Kind& kind) {
  archive(kind.name, kind.count, kind.examples);
}

void Anomalies::add(std::string_view name, const std::string& message) {
  if (strict_) throw Refusal("{} [{}]", message, name);
  remark(name, message);
}

Anomalies::Kind& Anomalies::kind_named(std::string_view name) {
  const auto kind = std::ranges::find(kinds_, name, &Kind::name);
  return kind != kinds_.end() ? *kind : kinds_.emplace_back(Kind{std::string(name)});
}

void Anomalies::remark(std::string_view name, const std::string& message) {
  Kind& kind = kind_named(name);
  ++kind.count;
  if (kind.examples.size() < most_examples) kind.examples.push_back(message);
}

void Anomalies::add_all(const Anomalies& more) {
  for (const Kind& other : more.kinds_) {
    Kind& kind = kind_named(other.name);
    kind.count += other.count;
    for (const std::string& example : other.examples) {
      // Several workers can notice one thing, such as a rebuilt binary.
      if (std::ranges::count(kind.examples, example) > 0) {
        --kind.count;
      } else if (kind.examples.size() < most_examples) {
        kind.examples.push_back(example);
      }
    }
  }
}

void Anomalies::pool(Workers& workers) {
  if (workers.is_alone()) return;
  Anomalies all(strict_), theirs;
  gather(workers, Workers::To::all, kinds_, [&](uint32_t /*worker*/, std::vector<Kind>& kinds) {
    theirs.kinds_.swap(kinds);
    all.add_all(theirs);
  });
  *this = std::move(all);
}

uint64_t Anomalies::count(std::string_view name) const {
  const auto kind = std::ranges::find(kinds_, name, &Kind::name);
  return kind == kinds_.end() ? 0 : kind->count;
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
