#include "tracer/record/cpu_quota.hpp"

#include <cstdlib>

#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

int64_t number_after(const std::string& text, std::string_view words) {
  const size_t at = text.find(words);
  return at != std::string::npos ? std::atoll(text.c_str() + at + words.size()) : 0;
}

int64_t times_throttled(const std::string& folder) {
  return number_after(read_small_file(folder + "/cpu.stat"), "nr_throttled ");
}

// Without a quota, version 1 says -1 and version 2 "max".
int64_t thousandths_in(const std::string& folder, bool is_version_1) {
  const std::string quota =
      read_small_file(folder + (is_version_1 ? "/cpu.cfs_quota_us" : "/cpu.max"));
  if (number_after(quota, "") <= 0) return 0;
  const int64_t period = is_version_1
                             ? number_after(read_small_file(folder + "/cpu.cfs_period_us"), "")
                             : number_after(quota, " ");
  return period > 0 ? 1000 * number_after(quota, "") / period : 0;
}

}  // namespace

// A container may see only its own cgroup, as the root, so the walk goes on past missing folders.
CpuQuota::CpuQuota() {
  const std::string groups = "\n" + read_small_file("/proc/thread-self/cgroup");
  const size_t version_1 =
      std::min({groups.find(":cpu:"), groups.find(":cpu,"), groups.find(",cpu:")});
  const size_t line = version_1 != std::string::npos ? version_1 : groups.find("\n0::");
  if (line == std::string::npos) return;
  const std::string root = line == version_1 ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
  const size_t path = std::min(groups.find('/', line), groups.size());
  std::string folder = root + groups.substr(path, groups.find('\n', path) - path);
  if (folder.ends_with('/')) folder.pop_back();
  for (; folder.size() >= root.size(); folder.erase(folder.rfind('/'))) {
    if (const int64_t quota = thousandths_in(folder, line == version_1); quota > 0)
      limits_.push_back({folder, quota, times_throttled(folder)});
  }
}

int64_t CpuQuota::felt() const {
  int64_t least = 0;
  for (const Limit& limit : limits_) {
    if (times_throttled(limit.folder) > limit.times_throttled &&
        (least == 0 || limit.thousandths < least))
      least = limit.thousandths;
  }
  return least;
}

}  // namespace weft::record
