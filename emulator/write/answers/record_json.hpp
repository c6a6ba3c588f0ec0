// Lets the JSON library write and read every record of an answer.
#pragma once

#include <nlohmann/json.hpp>

#include "emulator/text/answer_keys.hpp"

template <class T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

template <weft::AnswerRecord Record>
struct nlohmann::adl_serializer<Record> {
  static void to_json(json& out, const Record& record) {
    visit_keys(&record, [&](weft::AnswerKey key, auto member) { out[key.name] = record.*member; });
  }
  static void from_json(const json& in, Record& record) {
    visit_keys(&record, [&](weft::AnswerKey key, auto member) {
      if (key.is_required || in.contains(key.name)) in.at(key.name).get_to(record.*member);
    });
  }
};
