// A place in the source, with the calls that lead to it; and how it is spelt.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "emulator/text/answer_keys.hpp"

namespace weft {

#define WEFT_ANSWER "emulator/sites/call_path.def"
#include "emulator/text/declare_answer.inc"

struct Site {
  std::string function;  // Where there is no name: "binary+0xOFFSET".
  std::string place;     // "file.c:37", or "binary+0xOFFSET".
  std::string path;      // Of the source file, or else of the binary.
  int line = 0;
  // Of the first call that was met there: its binary's id, and its address in that.
  std::string build_id;
  uint64_t offset = 0;
  std::shared_ptr<const Site> caller;
  bool lacks_lines = false;  // Its binary could be read, and has none for it.

  bool has_name() const { return function != place; }

  bool operator==(const Site& other) const {
    return std::tie(function, place, path, line) ==
               std::tie(other.function, other.place, other.path, other.line) &&
           (caller == other.caller || (caller && other.caller && *caller == *other.caller));
  }
  template <class State>
  friend State AbslHashValue(State state, const Site& site) {
    for (const Site* frame = &site; frame != nullptr; frame = frame->caller.get())
      state = State::combine(std::move(state), frame->place);
    return state;
  }
  void serialize(auto& archive) {
    archive(function, place, path, line, build_id, offset, caller, lacks_lines);
  }
};

// Empty for a site that is unknown.
std::vector<PathFrame> call_path_of(const Site& site);

// "heat.c:30 in step".
std::string site_text(const std::string& place, const std::string& function);
// That of each frame, with ", from " between.
std::string path_text(const std::vector<PathFrame>& path);
// "`radiation` at rad.f90:88, called from `step`".
std::string describe_code(const std::string& function, std::span<const PathFrame> path);

// A sample's function. All code without a symbol in one binary counts as one.
std::string sampled_function(const Site& site);

// For each site, the frames that tell it from the others: "heat.c:30 in step", or for a wrapper
// that has several callers "rad.c:88 in radiation, from step".
std::vector<std::string> tell_apart(std::span<const Site> sites);

}  // namespace weft
