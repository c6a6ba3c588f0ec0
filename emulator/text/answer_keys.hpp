// The parts of an answer's declaration. That is a .def file of these rows:
//
//   WEFT_RECORD(Name, "what it is" [, Base])
//   WEFT_KEY(name, type, "what it holds" [, initial value])
//   WEFT_LATER_KEY(...)  the same, for a key that a released weft has saved reports without
//   WEFT_END
//
// declare_answer.inc makes the structs and their JSON of it, and scripts/answer_keys.py the page's
// types and the manual's tables.
#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace weft {

struct AnswerKey {
  const char* name;
  bool is_required = true;
};

template <class Record>
concept AnswerRecord = requires(const Record* record) {
  visit_keys(record, nullptr);
};

template <class Item>
using ByName = absl::btree_map<std::string, Item>;

}  // namespace weft
