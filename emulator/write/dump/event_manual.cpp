#include "emulator/write/dump/event_manual.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tracer/events/catalog.hpp"
#include "tracer/events/mpi_functions.hpp"

namespace weft {
namespace {

std::string rule_table(ModelId model) {
  std::string rows;
  for (const EventSpec& event : Catalog::get().events()) {
    if (event.model != model || event.rule == Rule::begin || event.rule == Rule::end) continue;
    std::vector<std::string> fields;
    for (const Field& field : event.fields) {
      fields.push_back(field.kind == 's'
                           ? "text " + field.name
                           : fmt::format("{}{} {}", field.kind, 8 * field.size, field.name));
    }
    rows += fmt::format("| `{}` | {} | {} |\n", letters_of(event.code), event.description,
                        fmt::join(fields, ", "));
  }
  return rows.empty() ? "" : "\n| Code | The thread | Payload |\n|---|---|---|\n" + rows;
}

std::string channel_table(size_t index) {
  const ChannelSpec& channel = Catalog::get().channels()[index];
  const bool is_mpi = channel.model == ModelId::mpi;
  const std::span<const EventSpec> events = Catalog::get().events();
  std::string rows;
  for (size_t i = 0; i < events.size(); ++i) {
    const EventSpec& begin = events[i];
    if (begin.rule != Rule::begin || begin.channel != index) continue;
    rows +=
        fmt::format("| `{}` | `{}` | {} | {} |", letters_of(begin.code),
                    letters_of(events[i + 1].code), begin.value, channel.labels.at(begin.value));
    if (is_mpi) {
      const mpi::FunctionSpec& function = mpi::function_specs[begin.value];
      rows += fmt::format(" {}{} |", mpi::spec_of(function.family).name,
                          function.kind == mpi::Kind::quiet ? " (on request)" : "");
    }
    rows += "\n";
  }
  const std::string title =
      fmt::format("\n### {} (Paraver type {})\n", channel.title, channel.paraver_type);
  if (rows.empty()) return title + "\nThe events above set it.\n";
  return fmt::format("{}\n| Begin | End | Value | Label |{}\n|---|---|---|---|{}\n{}", title,
                     is_mpi ? " Family |" : "", is_mpi ? "---|" : "", rows);
}

}  // namespace

std::string event_manual() {
  const Catalog& catalog = Catalog::get();
  std::string text =
      "# Events\n\n"
      "`weft events` prints this page from the tables in `tracer/events`. Payloads are packed and\n"
      "little-endian: `i` is signed, `u` unsigned, and `x` an address or handle. The entry of an "
      "MPI\n"
      "function carries `x64 site`, the address that the call returns to;\n"
      "or, with bit 63, the number that `pFd` gave to the innermost frame of its path.\n";
  for (size_t index = 0; index < catalog.models().size(); ++index) {
    const auto id = static_cast<ModelId>(index);
    const ModelSpec& model = catalog.model(id);
    text +=
        fmt::format("\n## Model {} (`{}`, version {})\n", model.name, model.letter, model.version) +
        rule_table(id);
    for (size_t channel = 0; channel < catalog.channels().size(); ++channel) {
      if (catalog.channels()[channel].model == id) text += channel_table(channel);
    }
  }
  return text;
}

}  // namespace weft
