#include "tracer/hooks/launchers/command_line.hpp"

#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "tracer/record/notice.hpp"
#include "tracer/record/words.hpp"

namespace weft::launchers {
namespace {

bool is_executable(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         (status.st_mode & 0111) != 0;
}

bool names_a_program(const char* word) {
  if (is_executable(word)) return true;
  const char* path = std::getenv("PATH");
  if (path == nullptr || std::strchr(word, '/') != nullptr) return false;
  return std::ranges::any_of(record::split(path, ":"), [&](const std::string& folder) {
    return is_executable(folder + "/" + word);
  });
}

// The name of the option in a word, and its value if the word holds that too.
Option read_word(std::string_view word, const Syntax& syntax) {
  Option option{};
  option.has_one_dash = !word.starts_with("--");
  if (syntax.groups_letters && option.has_one_dash) {
    size_t letter = 1;
    while (letter + 1 < word.size() && !is_among(word.substr(letter, 1), syntax.one_value))
      ++letter;
    option.name = word.substr(letter, 1);
    if (letter + 1 < word.size()) option.values.emplace_back(word.substr(letter + 1));
    return option;
  }
  word.remove_prefix(option.has_one_dash ? 1 : 2);
  const size_t equals = word.find('=');
  option.name = word.substr(0, equals);
  if (equals != word.npos) option.values.emplace_back(word.substr(equals + 1));
  return option;
}

}  // namespace

bool is_among(std::string_view name, std::string_view names) {
  const std::vector<std::string> list = record::split(names, " ");
  return std::ranges::find(list, name) != list.end();
}

const char* started_file() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* file = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  return file != nullptr ? file : "";
}

CommandLine::CommandLine(std::span<char*> words, const Syntax& syntax) : words_(words) {
  for (size_t start = 0; start < words.size();) {
    size_t end = start;
    while (end < words.size() && std::strcmp(words[end], ":") != 0) ++end;
    part_starts_.push_back(start);
    size_t at = start;
    while (at < end && words[at][0] == '-' && std::strcmp(words[at], "--") != 0)
      at = read_option(at, end, syntax);
    start = end + 1;
  }
}

// Returns the place of the word after the option.
size_t CommandLine::read_option(size_t at, size_t end, const Syntax& syntax) {
  Option option = read_word(words_[at], syntax);
  const auto take_values = [&](size_t count) {
    while (option.values.size() < count && at + 1 < end) option.values.emplace_back(words_[++at]);
  };
  if (is_among(option.name, syntax.two_values)) {
    take_values(2);
  } else if (is_among(option.name, syntax.assignment)) {
    take_values(1);
    if (!option.values.empty() && option.values[0].find('=') == std::string::npos) take_values(2);
  } else if (is_among(option.name, syntax.one_value) ||
             (!is_among(option.name, syntax.no_value) && is_value_of_unknown_option(at + 1, end))) {
    take_values(1);
  }
  option.last_word = at;
  option.part = parts() - 1;
  options_.push_back(option);
  return at + 1;
}

// Plug-ins, new versions and abbreviations add options. In doubt the word after one is the program,
// so that the program's arguments stay untouched. A path that leads nowhere from here may lead to
// the program from where the ranks start.
bool CommandLine::is_value_of_unknown_option(size_t at, size_t end) const {
  if (at >= end || words_[at][0] == '-' || names_a_program(words_[at])) return false;
  if (std::strchr(words_[at], '/') != nullptr && access(words_[at], F_OK) != 0) return false;
  return std::ranges::any_of(words_.subspan(at, end - at), names_a_program);
}

void CommandLine::set_last_value(const Option& option, const std::string& value) {
  if (value == option.values.back()) return;
  std::string word = words_[option.last_word];
  word.replace(word.size() - option.values.back().size(), std::string::npos, value);
  if (char* copy = strdup(word.c_str())) words_[option.last_word] = copy;
}

void CommandLine::restart_with(const char* name,
                               const std::vector<std::vector<std::string>>& additions) const {
  if (words_.empty()) return;
  if (words_.size() >= 2 && additions[0][0] == words_[0] && additions[0][1] == words_[1]) return;
  std::vector<const char*> line = {name};
  size_t part = 0;
  for (size_t at = 0; at < words_.size(); ++at) {
    if (part < additions.size() && at == part_starts_[part]) {
      for (const std::string& word : additions[part]) line.push_back(word.c_str());
      ++part;
    }
    line.push_back(words_[at]);
  }
  line.push_back(nullptr);
  execv(started_file(), const_cast<char**>(line.data()));
  record::notice("restart", std::string("cannot add the tracer's variables to the options of ") +
                                name + " (" + std::strerror(errno) +
                                "), so ranks may go unrecorded");
}

}  // namespace weft::launchers
