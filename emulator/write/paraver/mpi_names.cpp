#include "emulator/write/paraver/mpi_names.hpp"

#include "emulator/write/paraver/mpi_labels.hpp"

namespace weft {

Spelling FrameNumbers::add(const Site& site) {
  const bool is_sample = function_type_ == extrae::sampled_function;
  Spelling spelling;
  const Site* frame = &site;
  for (int level = 0; frame != nullptr && level < max_levels_; ++level) {
    const int64_t function = functions.add(is_sample ? sampled_function(*frame) : frame->function),
                  line = lines.add(frame->place + " " + frame->function);
    if (!line_labels.contains(line)) line_labels[line] = line_label(*frame);
    if (level == 0) spelling = {"", function, line};
    spelling.text +=
        fmt::format(":{}:{}:{}:{}", function_type_ + level, function, line_type_ + level, line);
    levels = std::max(levels, level + 1);
    frame = frame->caller.get();
  }
  return spelling;
}

// Each level adds a tenth to the file, and three are what Extrae writes.
MpiNames::MpiNames(const Trace& trace)
    : calls(extrae::caller_function + 1, extrae::caller_line + 1,
            trace.stack_depth > 0 ? std::min(trace.stack_depth, 99) : 3),
      samples(extrae::sampled_function, extrae::sampled_line, 16) {}

const Spelling* MpiNames::spell(const Source& source, MpiName name, IfNew if_new) {
  const std::lock_guard lock(mutex_);
  const auto look_up = [&](auto& spellings, const auto& key, auto add) -> const Spelling* {
    if (const auto found = spellings.find(key); found != spellings.end()) return &found->second;
    return if_new == IfNew::add ? &spellings.emplace(key, add(key)).first->second : nullptr;
  };
  const mpi::Model& model = source.model;
  if (name.kind == MpiName::call)
    return look_up(of_calls_, model.sites().all()[name.id],
                   [&](const Site& site) { return calls.add(site); });
  if (name.kind == MpiName::sample)
    return look_up(of_samples_, model.sites().stacks.all()[name.id],
                   [&](const Site& site) { return samples.add(site); });
  if (name.kind == MpiName::file)
    return look_up(of_files_, model.files().all()[name.id], [&](const std::string& path) {
      return Spelling{fmt::format(":{}", files.add(path))};
    });
  auto window = model.windows().all()[name.id];
  if (window.first < source.comms.size()) window.first = source.comms[window.first];
  return look_up(of_windows_, window, [&](const auto& made_by) {
    windows.push_back(made_by.first);
    return Spelling{fmt::format(":{}", windows.size())};
  });
}

// The id 0 stands for no name.
bool Spellings::lacks_any(const mpi::Model& model) {
  static const Spelling none;
  const std::array sizes = {model.sites().all().size(), model.sites().stacks.all().size(),
                            model.files().all().size(), model.windows().all().size()};
  size_t names = 0;
  for (size_t kind = 0; kind < MpiName::kinds; ++kind) {
    by_kind_[kind].resize(sizes[kind]);
    by_kind_[kind][0] = &none;
    names += sizes[kind] - 1;
  }
  return count_ < names;
}

[[gnu::flatten]] std::vector<Spellings::Use> Spellings::find_lacking(
    const std::vector<MpiRecord>& records) const {
  std::vector<Use> uses;
  for (const MpiRecord& record : records) {
    for_each_name(record, [&](MpiName::Kind kind, int64_t id) {
      const MpiName name{kind, static_cast<uint32_t>(id)};
      if ((*this)[name] == nullptr) uses.push_back({record.time, name});
    });
  }
  std::ranges::stable_sort(uses, {}, &Use::time);
  absl::flat_hash_set<std::pair<MpiName::Kind, uint32_t>> seen;
  std::erase_if(uses,
                [&](const Use& use) { return !seen.emplace(use.name.kind, use.name.id).second; });
  return uses;
}

void Spellings::set(MpiName name, const Spelling& spelling) {
  if (std::exchange(by_kind_[name.kind][name.id], &spelling) == nullptr) ++count_;
  longest_ = std::max(longest_, spelling.text.size());
}

}  // namespace weft
