#include "emulator/sites/site.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "emulator/sites/plain_name.hpp"

namespace weft {
namespace {

// Sites whose paths agree inside of these frames, which are null past the end of a path.
struct Fork {
  std::vector<std::pair<size_t, const Site*>> members;
  bool is_innermost;
};

std::string join_frames(std::vector<std::string> frames) {
  constexpr size_t max_frames = 3;
  if (frames.size() > max_frames) frames.erase(frames.begin() + 1, frames.end() - max_frames + 1);
  return fmt::format("{}", fmt::join(frames, ", from "));
}

}  // namespace

std::vector<PathFrame> call_path_of(const Site& site) {
  std::vector<PathFrame> path;
  if (site.place == "unknown" && site.caller == nullptr) return path;
  for (const Site* frame = &site; frame != nullptr; frame = frame->caller.get())
    path.push_back({frame->function, frame->place});
  return path;
}

std::string site_text(const std::string& place, const std::string& function) {
  return function == place || function.empty() ? place : place + " in " + function;
}

std::string path_text(const std::vector<PathFrame>& path) {
  std::string text;
  for (const PathFrame& frame : path)
    text += (text.empty() ? "" : ", from ") + site_text(frame.site, frame.function);
  return text;
}

// Without a line in the program, it is placed by the first caller that has one.
std::string describe_code(const std::string& function, std::span<const PathFrame> path) {
  const auto has_line = [](const PathFrame& frame) {
    return frame.site.find("+0x") == std::string::npos && !is_of_cpp_library(frame.function);
  };
  std::string text = fmt::format("`{}`", function);
  if (path.empty()) return text;
  text += " at " + path[0].site;
  const std::span callers = path.subspan(1);
  if (const auto placed = std::ranges::find_if(callers, has_line);
      !has_line(path[0]) && placed != callers.end())
    return fmt::format("{}, called {}from `{}` at {}", text,
                       placed == callers.begin() ? "" : "indirectly ", placed->function,
                       placed->site);
  const auto other = std::ranges::find_if(callers, [&](const PathFrame& frame) {
    const bool is_openmps =
        frame.function.starts_with("GOMP_") || frame.function.starts_with("__kmp");
    return frame.function != function && frame.function != frame.site && !is_openmps;
  });
  return other != callers.end() ? fmt::format("{}, called from `{}`", text, other->function) : text;
}

std::string sampled_function(const Site& site) {
  const bool is_anonymous = site.function.starts_with('<');  // As Python's "<module>" is.
  if ((site.has_name() && !is_anonymous) || site.path.empty()) return site.function;
  const std::string file = std::filesystem::path(site.path).filename();
  return is_anonymous ? site.function + " of " + file : file + " (no symbol)";
}

// A frame is shown where paths part. The innermost is not, if it is the only call of a wrapper.
std::vector<std::string> tell_apart(std::span<const Site> sites) {
  std::vector<std::vector<std::string>> shown(sites.size());
  std::vector<Fork> forks = {{{}, true}};
  for (const Site& site : sites) forks[0].members.emplace_back(forks[0].members.size(), &site);
  while (!forks.empty()) {
    const Fork fork = std::move(forks.back());
    forks.pop_back();
    std::map<std::pair<std::string_view, std::string_view>, Fork> branches;
    std::map<std::string_view, std::set<std::string_view>> places_in;
    bool has_end = false;
    for (const auto& [index, frame] : fork.members) {
      has_end = has_end || frame == nullptr;
      if (frame == nullptr) continue;
      branches[{frame->function, frame->place}].members.emplace_back(index, frame->caller.get());
      places_in[frame->function].insert(frame->place);
    }
    for (auto& [frame, branch] : branches) {
      const std::string function(frame.first), place(frame.second);
      const bool has_one_place = places_in[function].size() == 1;
      const bool tells = fork.is_innermost ? !has_one_place : branches.size() > 1 || has_end;
      for (const auto& [index, caller] : branch.members) {
        if (tells)
          shown[index].push_back(
              has_one_place && !shown[index].empty() ? function : site_text(place, function));
      }
      if (branch.members.size() > 1) forks.push_back(std::move(branch));
    }
  }
  std::vector<std::string> names;
  for (size_t i = 0; i < sites.size(); ++i)
    names.push_back(shown[i].empty() ? site_text(sites[i].place, sites[i].function)
                                     : join_frames(shown[i]));
  return names;
}

}  // namespace weft
