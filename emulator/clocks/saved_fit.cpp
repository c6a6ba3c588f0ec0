#include "emulator/clocks/saved_fit.hpp"

#include <sstream>

#include "emulator/files/output_file.hpp"
#include "tracer/format/checksum.hpp"

namespace weft::mpi {
namespace {

constexpr const char* saved_fit_name = ".clock-fit";

// The first line of the file, for what follows it. Another version may fit by another rule.
std::string seal_of(const Trace& trace, const std::string& content) {
  std::string all = WEFT_VERSION + content;
  for (const ThreadId thread : trace.threads.ids()) {
    all += fmt::format("{} {} {};", trace.threads[thread].file.filename().string(),
                       trace.threads[thread].stored_bytes, trace.loom_of(thread).clock.offset);
  }
  return fmt::format("{:08x}\n", format::checksum(bytes_of(all)));
}

}  // namespace

std::optional<SavedFit> SavedFit::load(const Trace& trace, size_t hosts) {
  std::string text;
  try {
    text = read_text_file(trace.folder / saved_fit_name);
  } catch (const Refusal&) {
    return std::nullopt;
  }
  const std::string content = text.substr(text.find('\n') + 1);
  if (!text.starts_with(seal_of(trace, content))) return std::nullopt;
  std::istringstream numbers(content);
  SavedFit saved;
  numbers >> saved.origin >> saved.fit.worst_violation;
  while (saved.fit.corrections.size() < hosts) {
    ClockCorrection& clock = saved.fit.corrections.emplace_back();
    int64_t uncertainty = 0;
    numbers >> clock.offset >> clock.drift >> clock.pivot >> uncertainty;
    saved.fit.uncertainties.push_back(uncertainty < 0 ? std::nullopt : std::optional(uncertainty));
  }
  return numbers ? std::optional(saved) : std::nullopt;
}

void SavedFit::save(const Trace& trace) const {
  const auto is_in_part = [](const Process& process) {
    return process.was_running == true || process.start != process.kept_from;
  };
  if (std::ranges::any_of(trace.processes, is_in_part)) return;
  std::string content = fmt::format("{} {}\n", origin, fit.worst_violation);
  for (size_t host = 0; host < fit.corrections.size(); ++host) {
    const auto& [offset, drift, pivot] = fit.corrections[host];
    content +=
        fmt::format("{} {} {} {}\n", offset, drift, pivot, fit.uncertainties[host].value_or(-1));
  }
  // Outputs are written through links, which someone else's trace must not bring along.
  const fs::path path = trace.folder / saved_fit_name;
  std::error_code error;
  const fs::file_status found = fs::symlink_status(path, error);
  if (fs::exists(found) && !fs::is_regular_file(found)) return;
  try {
    write_file(path, seal_of(trace, content) + content);
  } catch (const Refusal&) {
    // The next command fits the clocks again.
  }
}

}  // namespace weft::mpi
