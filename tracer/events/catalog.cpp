#include "tracer/events/catalog.hpp"

#include <sstream>
#include <stdexcept>

namespace weft {
namespace {

constexpr bool single = false, stack = true, no_repeats = false;
constexpr bool repeats = true;

// Parses declarations such as "i32 cpu; x64 tag; str label;".
std::vector<Field> parse_fields(std::string_view declarations) {
  std::vector<Field> fields;
  std::istringstream words{std::string(declarations)};
  for (std::string type, name; words >> type >> name;) {
    name.pop_back();
    if (name.empty()) continue;
    const int bits = type == "str" ? 0 : std::stoi(type.substr(1));
    fields.push_back({type[0], static_cast<uint8_t>(bits / 8), name});
  }
  return fields;
}

}  // namespace

const Catalog& Catalog::get() {
  static const Catalog catalog;
  return catalog;
}

Catalog::Catalog() {
  // A loop over rows compiles far faster than a statement for each of a thousand rows.
  struct Row {
    enum { model, channel, span, set, label, event } kind;
    const char *name, *second = "", *text = "", *fields = "";
    int64_t number = 0;
    Rule rule{};
    bool is_stack = false, allows_repeats = false;
    While states{};
  };
  static constexpr Row rows[] = {
#define WEFT_MODEL(name, letter, version, occurs) \
  {Row::model, #name, "", version, "", letter, {}, false, false, While::occurs},
#define WEFT_CHANNEL(name, type, title, kind, repeat, shown) \
  {Row::channel, #name, "", title, "", type, {}, kind, repeat, While::shown},
#define WEFT_SPAN(begin, end, value, label) {Row::span, begin, end, label, "", value},
#define WEFT_CALL(entry, exit, value, label) {Row::span, entry, exit, label, "x64 site;", value},
#define WEFT_SET(code, value, label) {Row::set, code, "", label, "", value},
#define WEFT_LABEL(value, text) {Row::label, "", "", text, "", value},
#define WEFT_IGNORED(code, description) {Row::event, code, "", description, "", 0, Rule::ignored},
#define WEFT_EVENT(Name, code, description, text, ...) \
  {Row::event, code, "", description, #__VA_ARGS__ " str " text ";", 0, Rule::Name},
#include "tracer/events/models.def"
  };
  for (const Row& row : rows) {
    switch (row.kind) {
      case Row::model:
        models_.push_back({row.name, static_cast<char>(row.number), row.text, row.states});
        table_of_model_[row.number] = static_cast<uint32_t>(models_.size());
        index_.resize((models_.size() + 1) << 16);
        break;
      case Row::channel:
        channels_.push_back({static_cast<ModelId>(models_.size() - 1),
                             row.name,
                             static_cast<int32_t>(row.number),
                             row.text,
                             row.is_stack,
                             row.allows_repeats,
                             row.states,
                             {}});
        break;
      case Row::span:
        add_span(row.name, row.second, row.number, row.text, row.fields);
        break;
      case Row::set:
        add(row.name, Rule::set, row.number, std::string("becomes ") + row.text, "");
        [[fallthrough]];
      case Row::label:
        channels_.back().labels[row.number] = row.text;
        break;
      case Row::event:
        add(row.name, row.rule, 0, row.text, row.fields);
        break;
    }
  }
}

void Catalog::add(std::string_view letters, Rule rule, int64_t value, std::string description,
                  std::string_view fields) {
  const Code code = code_of(letters);
  if (model_of(code) != models_.back().letter || find(code).rule != Rule::unknown) {
    throw std::logic_error("event " + std::string(letters) + " is misplaced or repeated");
  }
  index_[models_.size() << 16 | static_cast<uint32_t>(code) >> 8] =
      static_cast<uint16_t>(events_.size());
  events_.push_back({code, rule, static_cast<ModelId>(models_.size() - 1),
                     static_cast<uint16_t>(channels_.size() - 1), value, std::move(description),
                     parse_fields(fields)});
}

void Catalog::add_span(std::string_view begin, std::string_view end, int64_t value,
                       const std::string& label, std::string_view fields) {
  channels_.back().labels[value] = label;
  add(begin, Rule::begin, value, "enters " + label, fields);
  add(end, Rule::end, value, "leaves " + label, "");
}

}  // namespace weft
