// A launcher's command line, with the launcher's options told from the program's arguments.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace weft::launchers {

// Which options take values. Each list has names without dashes, with spaces between.
struct Syntax {
  std::string_view one_value;
  std::string_view two_values{};
  std::string_view assignment{};  // "NAME VALUE", or "NAME=VALUE" as one word.
  std::string_view no_value{};
  bool groups_letters = false;  // As getopt does: -lN2 is -l -N 2.
};

struct Option {
  std::string name;
  std::vector<std::string> values;
  bool has_one_dash;
  size_t last_word;  // It ends with the last value.
  int part;          // Colons divide the line into parts, each with its options and its program.
};

class CommandLine {
 public:
  // `words` are those after the launcher's name, in the array that main will get.
  CommandLine(std::span<char*> words, const Syntax& syntax);

  const std::vector<Option>& options() const { return options_; }
  int parts() const { return static_cast<int>(part_starts_.size()); }

  void set_last_value(const Option& option, const std::string& value);

  // main's array cannot grow, so this starts the launcher again with `additions[i]` in front of
  // part i. It returns if the line starts with their first option already, or on failure.
  void restart_with(const char* name, const std::vector<std::vector<std::string>>& additions) const;

 private:
  size_t read_option(size_t at, size_t end, const Syntax& syntax);
  bool is_value_of_unknown_option(size_t at, size_t end) const;

  std::span<char*> words_;
  std::vector<size_t> part_starts_;
  std::vector<Option> options_;
};

// Whether a list with spaces between its names has this one.
bool is_among(std::string_view name, std::string_view names);

// The file that was given to exec. For a script it is the script, not its interpreter.
const char* started_file();

}  // namespace weft::launchers
