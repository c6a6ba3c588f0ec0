#include "emulator/analysis/replay/machine.hpp"

#include <absl/strings/ascii.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "emulator/files/input_file.hpp"
#include "emulator/text/quantities.hpp"
#include "emulator/text/refusal.hpp"

namespace weft::replay {
namespace {

using Text = std::string_view;

bool assign(std::optional<double> value, double least, auto&... fields) {
  if (value < least) return false;
  ((fields = value.value_or(0)), ...);
  return true;
}

// The fitted factor belongs to the fitted links.
bool set_links(Machine& machine, std::optional<double> value, double least, auto&... fields) {
  machine.collective_factor = 1;
  return assign(value, least, fields...);
}

bool set_cpu_ratio(Machine& machine, Text text) {
  const size_t equals = text.rfind('=');
  return assign(parse_number(text.substr(equals + 1)), 1e-6,
                equals == Text::npos ? machine.cpu_ratio
                                     : machine.region_ratios[std::string(text.substr(0, equals))]);
}

bool set_ranks_per_node(Machine& machine, Text text) {
  const double count = parse_number(text).value_or(0);
  machine.ranks_per_node = static_cast<int>(std::min(count, 1e9));
  return count >= 1 && count == machine.ranks_per_node;
}

constexpr Parameter all_parameters[] = {
    {"latency", "a time such as 2us", "The latency of a message, inside and between nodes",
     [](Machine& m, Text text) {
       return set_links(m, parse_duration(text), 0, m.inside.latency, m.between.latency);
     }},
    {"bandwidth", "a rate such as 10GB/s", "The bandwidth, inside and between nodes",
     [](Machine& m, Text text) {
       return set_links(m, parse_bandwidth(text), 1, m.inside.bandwidth, m.between.bandwidth);
     }},
    {"node-latency", "a time such as 200ns", "The latency inside a node",
     [](Machine& m, Text text) { return set_links(m, parse_duration(text), 0, m.inside.latency); }},
    {"node-bandwidth", "a rate such as 20GB/s", "The bandwidth inside a node",
     [](Machine& m, Text text) {
       return set_links(m, parse_bandwidth(text), 1, m.inside.bandwidth);
     }},
    {"eager-limit", "a size such as 64KiB",
     "A larger message starts only once its receive is posted",
     [](Machine& m, Text text) { return assign(parse_size(text), 0, m.eager_limit); }},
    {"overhead", "a time such as 200ns",
     "The cost of each call that completes a message or a collective",
     [](Machine& m, Text text) { return assign(parse_duration(text), 0, m.overhead); }},
    {"contention", "on or off", "Whether messages queue for one link out of and one into each node",
     [](Machine& m, Text text) { return (m.has_contention = text == "on") || text == "off"; }},
    {"own-cpus", "on or off", "Whether each thread has a CPU to itself, or waits for one as traced",
     [](Machine& m, Text text) { return (m.has_own_cpus = text == "on") || text == "off"; }},
    {"ranks-per-node", "a count such as 64",
     "Fills nodes in the order of the ranks (default: as traced)", set_ranks_per_node},
    {"cpu-ratio", "a number such as 2, or REGION=2",
     "How many times faster code runs: all, or that in a region", set_cpu_ratio},
};

std::string trimmed(Text text) {
  return std::string(absl::StripAsciiWhitespace({text.data(), text.size()}));
}

}  // namespace

std::span<const Parameter> parameters() { return all_parameters; }

std::string fault_of(const Setting& setting) {
  const auto* parameter = std::ranges::find(all_parameters, setting.first, &Parameter::name);
  if (parameter == std::end(all_parameters)) {
    std::vector<Text> names;
    for (const Parameter& known : all_parameters) names.emplace_back(known.name);
    return fmt::format("\"{}\" is not one of {}", setting.first, fmt::join(names, ", "));
  }
  Machine scratch;
  return parameter->set(scratch, setting.second)
             ? ""
             : fmt::format("\"{}\" is not {}", setting.second, parameter->value);
}

Machine with_settings(Machine machine, std::span<const Setting> settings) {
  // The values for inside a node win over the general ones, wherever they stand.
  for (const bool is_for_node : {false, true}) {
    for (const auto& [name, value] : settings) {
      if (name.starts_with("node-") == is_for_node)
        std::ranges::find(all_parameters, name, &Parameter::name)->set(machine, value);
    }
  }
  return machine;
}

std::vector<Setting> read_machine_file(const fs::path& path) {
  std::vector<Setting> settings;
  for (int number = 0; std::string & line : read_lines(path)) {
    ++number;
    line = trimmed(line.substr(0, line.find('#')));
    if (line.empty()) continue;
    const size_t equals = line.find('=');
    if (equals == std::string::npos)
      throw Refusal("{}:{}: expected a line such as \"latency = 2us\"", path.string(), number);
    auto& [name, value] = settings.emplace_back(
        absl::AsciiStrToLower(trimmed(line.substr(0, equals))), trimmed(line.substr(equals + 1)));
    std::ranges::replace(name, '_', '-');
    if (value.size() >= 2 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    if (const std::string fault = fault_of(settings.back()); !fault.empty())
      throw Refusal("{}:{}: {}", path.string(), number, fault);
  }
  return settings;
}

}  // namespace weft::replay
