#include "tracer/record/settings.hpp"

#include <strings.h>

#include <charconv>
#include <cstdlib>

#include "tracer/record/notice.hpp"
#include "tracer/record/words.hpp"

namespace weft::record {
namespace {

void reject(const variable::Spec& setting, const std::string& complaint) {
  notice(setting.name, std::string(setting.name) + complaint + "; using the default (" +
                           std::string(setting.fallback) + ")");
}

// Job scripts saved on Windows leave a carriage return at the end of each value.
constexpr std::string_view blanks = " \t\r\n";

}  // namespace

std::optional<std::string> text_setting(const variable::Spec& setting) {
  const char* value = std::getenv(setting.name);
  if (value == nullptr) return std::nullopt;
  std::string text = value;
  text.erase(text.find_last_not_of(blanks) + 1);
  text.erase(0, text.find_first_not_of(blanks));
  if (!text.empty()) return text;
  reject(setting, " is empty");
  return std::nullopt;
}

std::optional<std::string> folder_setting(const variable::Spec& setting, const char* ovnis_name) {
  if (auto folder = text_setting(setting)) return folder;
  return text_setting({ovnis_name, "", "", setting.fallback, ""});
}

int number_setting(const variable::Spec& setting, int least, int most) {
  if (const auto text = text_setting(setting)) {
    int number = 0;
    const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
    if (error == std::errc{} && *end == '\0' && number >= least && number <= most) return number;
    reject(setting, "=" + *text + " is not a whole number from " + std::to_string(least) + " to " +
                        std::to_string(most));
  }
  return std::stoi(std::string(setting.fallback));
}

uint64_t keep_setting() {
  const auto text = text_setting(variable::keep);
  if (!text) return 0;
  const auto bytes = variable::parse_keep(*text);
  if (!bytes) reject(variable::keep, "=" + *text + " is not " + std::string(variable::keep_form));
  return bytes.value_or(0);
}

std::string choice_setting(const variable::Spec& setting) {
  if (const auto text = text_setting(setting)) {
    for (const std::string& choice : split(setting.value, "|")) {
      if (strcasecmp(choice.c_str(), text->c_str()) == 0) return choice;
    }
    reject(setting, "=" + *text + " is not one of " + std::string(setting.value));
  }
  return std::string(setting.fallback);
}

std::vector<std::string> list_setting(const variable::Spec& setting) {
  return split(text_setting(setting).value_or(""), ",; \t");
}

}  // namespace weft::record
