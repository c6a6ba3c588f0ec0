#include "emulator/watch/job.hpp"

#include "emulator/read/weft/folder.hpp"
#include "emulator/text/text.hpp"

namespace weft::watch {
namespace {

std::vector<fs::path> all_runs(const fs::path& folder) {
  std::error_code error;
  return fs::is_directory(folder, error) ? list_weft_runs(folder) : std::vector<fs::path>();
}

}  // namespace

Job::Job(fs::path folder, std::string key) : folder_(std::move(folder)), key_(std::move(key)) {
  try {
    for (const fs::path& run : all_runs(folder_)) earlier_.insert(run);
  } catch (const fs::filesystem_error&) {
    // The tracer will say what is wrong with the folder, and the job must start all the same.
  }
}

std::vector<fs::path> Job::runs() const {
  std::vector<fs::path> runs = all_runs(folder_);
  std::erase_if(
      runs, [&](const fs::path& run) { return earlier_.contains(run) || key_of_run(run) != key_; });
  return runs;
}

void say(const std::string& sentence) {
  std::fputs(fmt::format("weft: {}\n", printable(sentence)).c_str(), stderr);
}

void say_verdict(const Snapshot& snapshot) {
  for (const std::string& sentence : snapshot.findings) say(sentence);
}

std::string command_for(std::string_view command, const fs::path& run) {
  const std::string path = run.string();
  const bool is_plain = std::ranges::all_of(path, [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("/._-+,:@").find(letter) != std::string_view::npos;
  });
  return fmt::format("weft {} {}", command, is_plain ? path : shell_quoted(path));
}

}  // namespace weft::watch
