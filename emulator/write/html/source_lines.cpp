#include "emulator/write/html/source_lines.hpp"

#include <sys/stat.h>

#include <set>

#include "emulator/text/text.hpp"

namespace weft {
namespace {

using LineTimes = std::map<int32_t, SourceLine>;

int64_t time_of(const SourceLine& line) { return line.own_ns + line.below_ns + line.mpi_ns; }

// A line that a path passes twice counts once.
void add_callers(const Site& site, int64_t time, std::map<std::string, LineTimes>& files) {
  std::set<const SourceLine*> passed;
  if (site.line > 0) passed.insert(&files[site.path][site.line]);
  for (const Site* frame = site.caller.get(); frame != nullptr; frame = frame->caller.get()) {
    if (frame->line <= 0) continue;
    SourceLine& line = files[frame->path][frame->line];
    if (passed.insert(&line).second) line.below_ns += time;
  }
}

std::map<std::string, LineTimes> times_of_lines(const Measurement& measured, const Report& report) {
  std::map<std::string, LineTimes> files;
  for (uint32_t id = 0; const CodeTimes::OfStack& own : measured.code.stacks) {
    const Site& stack = measured.outline.stacks[StackId{id++}];
    if (stack.line > 0) files[stack.path][stack.line].own_ns += own.time;
    add_callers(stack, own.time, files);
  }
  std::map<std::string, const Site*> sites;
  for (const Site& site : measured.outline.sites) sites[path_text(call_path_of(site))] = &site;
  for (const SiteUsage& usage : report.sites) {
    const auto site = sites.find(path_text(usage.call_path));
    if (site == sites.end()) continue;
    add_callers(*site->second, usage.time_ns, files);
    if (usage.line <= 0) continue;
    files[usage.path][usage.line].mpi_ns += usage.time_ns;
    files[usage.path][usage.line].blocked_ns += usage.blocked_ns;
  }
  return files;
}

SourceFile read_source(const std::string& path, const LineTimes& times, int64_t run_date) {
  constexpr int32_t context = 3;
  constexpr size_t longest_line = 300;
  SourceFile file{path, fs::path(path).filename()};
  std::vector<std::string> text;
  if (struct stat status{}; stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) {
    file.doubt = "The file is not on this machine.";
  } else {
    if (run_date > 0 && status.st_mtime > run_date)
      file.doubt = "The file has changed since the run, so its lines may have moved.";
    try {
      text = read_lines(path);
    } catch (const Refusal& refusal) {
      file.doubt = refusal.what();
    }
  }
  LineTimes shown;
  for (const auto& [number, line] : times) {
    if (time_of(line) == 0) continue;
    for (int32_t near = std::max(number - context, 1);
         near - context <= number && near <= std::ssize(text); ++near)
      shown.try_emplace(near);
    shown[number] = line;
  }
  for (auto& [number, line] : shown) {
    line.number = number;
    if (number <= std::ssize(text)) line.text = text[number - 1].substr(0, longest_line);
    file.lines.push_back(std::move(line));
  }
  return file;
}

}  // namespace

std::vector<SourceFile> sources_of(const Measurement& measured, const Report& report) {
  constexpr size_t max_files = 40;
  const std::map<std::string, LineTimes> files = times_of_lines(measured, report);
  std::vector<std::pair<int64_t, const std::string*>> order;
  for (const auto& [path, lines] : files) {
    int64_t time = 0;
    for (const auto& [number, line] : lines) time += line.own_ns + line.mpi_ns;
    order.emplace_back(time, &path);
  }
  std::ranges::stable_sort(order, std::greater(), &std::pair<int64_t, const std::string*>::first);
  std::vector<SourceFile> sources;
  for (const auto& [time, path] : std::span(order).first(std::min(order.size(), max_files))) {
    SourceFile file = read_source(*path, files.at(*path), measured.run.trace.start_date);
    if (!file.lines.empty()) sources.push_back(std::move(file));
  }
  return sources;
}

}  // namespace weft
