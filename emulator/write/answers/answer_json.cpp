#include "emulator/write/answers/answer_json.hpp"

#include <fstream>

#include "emulator/analysis/check/verdict.hpp"
#include "emulator/analysis/diff/comparison.hpp"
#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/replay/prediction.hpp"
#include "emulator/analysis/runs/run_list.hpp"
#include "emulator/analysis/scaling/scaling.hpp"
#include "emulator/files/input_file.hpp"
#include "emulator/files/json.hpp"
#include "emulator/write/answers/record_json.hpp"

namespace weft {
namespace {

using nlohmann::json;
using Take = std::function<void(std::string_view)>;

std::string one_line(const json& value) {
  return value.dump(-1, ' ', true, json::error_handler_t::replace);
}

template <class Item>
std::string line_of(const Item& item) {
  return one_line(item);
}
template <class Item>
std::string line_of(const std::pair<const std::string, Item>& entry) {
  return one_line(entry.first) + ": " + one_line(entry.second);
}

void write_items(const auto& items, std::string_view brackets, const Take& take) {
  take(brackets.substr(0, 1));
  for (const char* start = "\n    "; const auto& item : items) {
    take(start + line_of(item));
    start = ",\n    ";
  }
  if (!items.empty()) take("\n  ");
  take(brackets.substr(1));
}

void write_value(const json& value, const Take& take) {
  if (!value.is_object()) return take(one_line(value));
  write_items(value.get_ref<const json::object_t&>(), "{}", take);
}
template <class Item>
void write_value(const ByName<Item>& items, const Take& take) {
  write_items(items, "{}", take);
}
template <class Item>
requires std::is_class_v<Item>
void write_value(const std::vector<Item>& items, const Take& take) {
  write_items(items, "[]", take);
}

bool is_consistent(const Report& report) {
  const auto is_call = [&](int32_t call) { return call >= -1 && call < std::ssize(report.sites); };
  const auto has_stretch = [&](const Portion& share) {
    return share.stretch >= 0 && share.stretch < std::ssize(report.stretches);
  };
  return report.ranks > 0 && !report.by_rank.empty() && report.elapsed_ns >= 0 &&
         std::ranges::all_of(report.critical_path, has_stretch) &&
         std::ranges::all_of(report.wait_causes, has_stretch) &&
         std::ranges::all_of(report.stretches, [&](const Stretch& stretch) {
           return is_call(stretch.call) && is_call(stretch.from_call) &&
                  stretch.time_ns_by_rank.size() == report.by_rank.size();
         });
}

}  // namespace

template <class Answer>
void write_json(const Answer& answer, const Take& take) {
  std::map<std::string_view, std::function<void()>> writers;
  visit_keys(&answer, [&](AnswerKey key, auto member) {
    writers[key.name] = [&, member] { write_value(answer.*member, take); };
  });
  for (const char* start = "{"; const auto& [name, write] : writers) {
    take(fmt::format("{}\n  \"{}\": ", start, name));
    write();
    start = ",";
  }
  take("\n}\n");
}

template void write_json(const Report&, const Take&);
template void write_json(const RunList&, const Take&);
template void write_json(const Snapshot&, const Take&);
template void write_json(const Verdict&, const Take&);
template void write_json(const Comparison&, const Take&);
template void write_json(const Scaling&, const Take&);
template void write_json(const replay::Prediction&, const Take&);

Report read_report(const fs::path& path) {
  try {
    const InputFile is_readable(path);
    const json saved = parse_json(std::ifstream(path), path);
    if (saved.at("schema").get<int>() > report_schema)
      throw Refusal("{} has schema {}, and this weft reads up to {}; use a newer weft",
                    path.string(), saved["schema"].get<int>(), report_schema);
    auto report = saved.get<Report>();
    if (!is_consistent(report))
      throw Refusal("{} is not a whole report: its tables do not fit together", path.string());
    report.trace = path.string();
    return report;
  } catch (const json::exception& error) {
    throw Refusal("{} is not the output of `weft report --json`: {}", path.string(),
                  std::string_view(error.what()).substr(0, 300));
  }
}

}  // namespace weft
