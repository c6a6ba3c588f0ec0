// The event tables as data, for the emulator and the manual.
//
// Rows of a model's .def file:
//   WEFT_MODEL(name, letter, version, the thread states in which its events may occur)
//   WEFT_CHANNEL(name, Paraver type, title, single|stack, repeats|no_repeats, when a row shows it)
//   WEFT_SPAN(begin, end, value, label)   the channel above holds the value from begin to end
//   WEFT_CALL(entry, exit, value, label)  a span whose entry carries the call site
//   WEFT_SET(code, value, label)          sets the channel above
//   WEFT_LABEL(value, label)              a value that only rules write
//   WEFT_IGNORED(code, description)       changes nothing
//   WEFT_EVENT(Name, code, description, name of the trailing text, fields)   has a rule of its own
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tracer/format/record.hpp"

namespace weft {

// What an event does. The first few act on a channel; each WEFT_EVENT row adds its own.
enum class Rule : uint8_t {
  unknown,
  begin,
  end,
  set,
  ignored,
#define WEFT_EVENT(Name, ...) Name,
#include "tracer/events/models.def"
};

enum class ModelId : uint8_t {
#define WEFT_MODEL(name, ...) name,
#include "tracer/events/models.def"
};

// A set of thread states. Active is running, cooling or warming.
enum class While : uint8_t { running, active, always };

struct ChannelSpec {
  ModelId model{};
  std::string name;
  int32_t paraver_type = 0;
  std::string title;
  bool is_stack = false;
  bool allows_repeats = false;
  While shown_while = While::always;
  std::map<int64_t, std::string> labels;
  bool is_counter = false;  // Each value is about the time before it, and counts even if repeated.
};

struct Field {
  char kind;  // 'i' signed, 'u' unsigned, 'x' hexadecimal, 's' text to the end of the payload.
  uint8_t size;
  std::string name;
};

struct EventSpec {
  Code code{};
  Rule rule = Rule::unknown;
  ModelId model{};
  uint16_t channel = 0;  // Index into Catalog::channels, for the rules that act on one.
  int64_t value = 0;
  std::string description;
  std::vector<Field> fields;
};

struct ModelSpec {
  std::string name;
  char letter;
  std::string version;
  While occurs_while;
};

class Catalog {
 public:
  static const Catalog& get();

  // An unknown code gives a spec whose rule is Rule::unknown.
  const EventSpec& find(Code code) const {
    const auto word = static_cast<uint32_t>(code);
    return events_[index_[table_of_model_[word & 0xff] << 16 | word >> 8]];
  }

  std::span<const EventSpec> events() const { return std::span(events_).subspan(1); }
  const std::vector<ModelSpec>& models() const { return models_; }
  const ModelSpec& model(ModelId id) const { return models_[static_cast<size_t>(id)]; }
  const std::vector<ChannelSpec>& channels() const { return channels_; }

 private:
  Catalog();
  void add(std::string_view letters, Rule rule, int64_t value, std::string description,
           std::string_view fields);
  void add_span(std::string_view begin, std::string_view end, int64_t value,
                const std::string& label, std::string_view fields);

  std::vector<ModelSpec> models_;
  std::vector<ChannelSpec> channels_;
  std::vector<EventSpec> events_{1};
  std::array<uint32_t, 256> table_of_model_{};  // Table 0 is empty.
  std::vector<uint16_t> index_;                 // By table, value letter and category letter.
};

}  // namespace weft
