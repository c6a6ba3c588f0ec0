#include "emulator/read/extrae/records.hpp"

#include <charconv>
#include <sstream>

#include "emulator/files/limits.hpp"

namespace weft {

ParaverFile::ParaverFile(const fs::path& path)
    : path_(path), file_(gzopen(path.c_str(), "rb"), gzclose) {
  if (!file_) throw Refusal("cannot read {}: {}", path.string(), std::strerror(errno));
  gzbuffer(file_.get(), 1 << 18);
  read_header();
}

bool ParaverFile::read_block() {
  block_.resize(1 << 16);
  block_.resize(std::max(gzread(file_.get(), block_.data(), block_.size()), 0));
  if (const int next = block_.ends_with('\r') ? gzgetc(file_.get()) : -1; next >= 0 && next != '\n')
    gzungetc(next, file_.get());
  block_ = with_plain_line_ends(block_);
  at_ = 0;
  return !block_.empty();
}

// Passes over blank lines.
bool ParaverFile::read_line() {
  for (line_.clear(); line_.empty(); ++line_number_) {
    while (!line_.ends_with('\n') && (at_ < block_.size() || read_block())) {
      const size_t end = std::min(block_.find('\n', at_), block_.size() - 1) + 1;
      line_.append(block_, at_, end - at_);
      at_ = end;
      if (line_.size() > limit::text_mib << 20)
        throw Refusal("{}:{}: the line is longer than {} MiB", path_.string(), line_number_ + 1,
                      limit::text_mib);
    }
    if (line_.empty()) return false;
    if (line_number_ == 0 && line_.starts_with("\xef\xbb\xbf")) line_.erase(0, 3);
    is_whole_line_ = line_.ends_with('\n');
    line_.erase(line_.find_last_not_of(" \t\n") + 1);
  }
  return true;
}

// #Paraver (date):duration[_ns]:nodes[(cpus,...)]:applications:LIST
// The list has tasks(threads:node,...)[,communicators] for each, with a colon or a comma between.
void ParaverFile::read_header() {
  if (!read_line() || !line_.starts_with("#Paraver") || line_.find("):") == std::string::npos)
    throw Refusal("{} is not a Paraver trace: it does not begin with #Paraver and a date",
                  path_.string());
  std::istringstream text(line_.substr(line_.find("):") + 2));
  const auto skip_to = [&](char end) {
    text.ignore(std::numeric_limits<std::streamsize>::max(), end);
  };
  std::string suffix;
  std::getline(text >> duration, suffix, ':');
  unit = suffix == "_ns" ? 1 : suffix == "_ms" ? 1'000'000 : 1000;
  skip_to(':');
  int32_t applications = 0;
  text >> applications;
  int64_t all_threads = 0;
  for (int32_t application = 0; application < applications && text; ++application) {
    int32_t count = 0;
    char mark = 0;
    if (application > 0) text >> mark;
    while (text >> mark >> count && text.peek() != '(') {  // That was the count of communicators.
    }
    while (count-- > 0 && text && all_threads <= limit::paraver_threads) {
      Task& task = tasks.emplace_back(Task{application});
      if (text >> mark >> task.threads >> mark >> task.node && task.threads < 1)
        text.setstate(std::ios::failbit);
      all_threads += task.threads;
    }
  }
  if (all_threads > limit::paraver_threads)
    throw Refusal("{} claims more than {} threads", path_.string(), limit::paraver_threads);
  if (!text || tasks.empty() || duration < 0 || __builtin_mul_overflow(duration, unit, &duration))
    throw Refusal("{}:{}: the header is damaged", path_.string(), line_number_);
}

char ParaverFile::next(std::vector<int64_t>& numbers, Anomalies& anomalies) {
  while (read_line()) {
    if (line_[0] == '#') {
      is_from_cutter = is_from_cutter || line_.find(":CUTTER:") != std::string::npos;
      continue;
    }
    numbers.clear();
    const char *at = line_.data() + 1, *end = line_.data() + line_.size();
    while (at != end && *at == ':') {
      // Counters can use all 64 bits, and none of those is needed.
      const auto [rest, error] = std::from_chars(at + 1, end, numbers.emplace_back());
      if (error == std::errc::invalid_argument) break;
      at = rest;
    }
    const size_t count = numbers.size();
    const bool has_shape =
        line_[0] == '1'   ? count == 7
        : line_[0] == '2' ? count >= 7 && count % 2 == 1
        : line_[0] == '3'
            ? count == 14
            : line_[0] != 'c' || (count >= 3 && numbers[2] == std::ssize(numbers) - 3);
    if (at == end && count > 0 && has_shape) return line_[0];
    anomalies.add(Anomaly::damaged_file,
                  fmt::format("{}: {}", place(),
                              is_whole_line_ ? "the record is damaged, and is left out"
                                             : "the file is cut inside this record"));
  }
  int error = Z_OK;
  if (const char* cause = gzerror(file_.get(), &error); error != Z_OK)
    anomalies.add(Anomaly::damaged_file,
                  fmt::format("{}; the records from line {} on are lost", cause, line_number_ + 1));
  return 0;
}

}  // namespace weft
