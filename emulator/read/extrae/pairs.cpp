#include "emulator/read/extrae/pairs.hpp"

#include <regex>

#include "emulator/read/imported_thread.hpp"

namespace weft::extrae {
namespace {

// As Extrae's versions label what they could not look up.
bool is_unresolved(std::string_view label) {
  return label.starts_with("??") || label.starts_with("Unresolved") ||
         label.starts_with("_NOT_Found");
}

}  // namespace

std::string PairNames::label_of(int64_t type, int64_t value) {
  const auto found = labels_.values[type].find(value);
  if (found != labels_.values[type].end()) return found->second;
  if (value != 0 && !std::exchange(lacks_labels_, true))
    anomalies_.add(
        Anomaly::labels,
        fmt::format("{} is {}: it has no label for value {} of type {}", pcf_.string(),
                    fs::exists(pcf_) ? "cut or another trace's" : "missing", value, type));
  return "";
}

// Titles read "PAPI_L2_DCM [L2D cache misses]".
std::string PairNames::counter_name(int64_t type) {
  const auto* preset = std::ranges::find(presets, type - preset_counters, &Preset::index);
  if (preset != presets.end()) return std::string(preset->papi);
  const std::string& title = labels_.titles[type];
  return title.empty() ? std::to_string(type) : title.substr(0, title.find(" ["));
}

mpi::Function PairNames::function_of(const Pair& pair) {
  const auto [found, is_new] = functions_.try_emplace({pair.type, pair.value});
  mpi::Function& function = found->second;
  if (!is_new) return function;
  function = function_named(label_of(pair.type, pair.value));
  for (size_t id = 1; id < mpi::function_limit && function == mpi::Function::none; ++id) {
    if (type_of(mpi::function_specs[id]) == pair.type &&
        value_of(static_cast<mpi::Function>(id)) == pair.value)
      function = static_cast<mpi::Function>(id);
  }
  if (function == mpi::Function::none) function = mpi::Function::MPI_Unlisted_;
  return function;
}

// Labels read "solve [long name]", and "file.c:37 [path:37, binary]" or "37 (file.c, binary)".
uint64_t PairNames::site_of(int64_t function, int64_t line) {
  if (line == 0) return 0;
  const auto [found, is_new] = site_numbers_.try_emplace({function, line});
  if (!is_new) return found->second;
  static const std::regex older(R"((\d+) \(([^,)]+).*)"), newer(R"((\S+):(\d{1,9})( .*)?)");
  const std::string name = label_of(caller_function + 1, function),
                    text = std::regex_replace(label_of(caller_line + 1, line).substr(0, 500), older,
                                              "$2:$1");
  if (is_unresolved(name) && is_unresolved(text)) return 0;
  const size_t bracket = name.rfind(" [");
  NamedSite site{bracket != std::string::npos && name.ends_with(']')
                     ? name.substr(bracket + 2, name.size() - bracket - 3)
                     : name,
                 text.substr(0, text.find(" ["))};
  if (std::smatch parts; std::regex_match(text, parts, newer)) site.line = std::stoi(parts[2]);
  if (site.place.empty() || is_unresolved(site.place) || site.place.ends_with(":0"))
    site.place = fmt::format("site+{:#x}", line);
  if (site.function.empty() || is_unresolved(site.function)) site.function = site.place;
  sites.push_back(std::move(site));
  return found->second = sites.size();
}

CallNesting::Move CallNesting::take(const Pair& pair) {
  constexpr size_t deepest = 64;
  const auto names = [&](size_t depth) {
    return depth < open_.size() && open_[open_.size() - 1 - depth].type == pair.type &&
           open_[open_.size() - 1 - depth].value == pair.value;
  };
  is_too_deep_ = is_too_deep_ || open_.size() > deepest;
  if (is_too_deep_ || (names(0) && left_at_ == pair.time && !has_just_entered_) ||
      (pair.value == 0 && (open_.empty() || open_.back().type != pair.type)))
    return Move::none;
  has_just_entered_ = pair.value != 0 && !names(1);
  if (has_just_entered_) {
    open_.push_back(pair);
    return Move::enters;
  }
  open_.pop_back();
  left_at_ = pair.time;
  return Move::leaves;
}

}  // namespace weft::extrae
