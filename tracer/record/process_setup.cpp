#include "tracer/record/process_setup.hpp"

#include <sys/sysinfo.h>

#include "tracer/format/checksum.hpp"
#include "tracer/record/clock.hpp"
#include "tracer/record/own_cost.hpp"
#include "tracer/record/paths.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/small_file.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::record {
namespace {

namespace key = format::attribute;

// A relative folder means the one in which the process started: before MPI_Init, each rank may move
// to a folder of its own. Other libraries' constructors can run before this one.
constinit char first_directory[PATH_MAX] = {};
[[gnu::constructor]] void note_first_directory() {
  const KeptErrno kept;
  if (first_directory[0] != '/' && getcwd(first_directory, sizeof first_directory) == nullptr)
    first_directory[0] = '\0';
}

std::string absolute(const std::string& path) {
  note_first_directory();
  return path.starts_with('/') || first_directory[0] != '/' ? path : first_directory + ("/" + path);
}

std::optional<std::string> chosen_folder(const variable::Spec& setting, const char* ovnis_name) {
  const auto folder = folder_setting(setting, ovnis_name);
  return folder ? std::optional(absolute(*folder)) : std::nullopt;
}

std::string trace_folder() {
  return chosen_folder(variable::dir, variable::ovni_dir)
      .value_or(absolute(std::string(variable::dir.fallback)));
}

Launch launch_to_join() {
  Launch launch = this_launch();
  const char* shared = std::getenv(variable::run_key);
  if (launch.rank < 0 && shared != nullptr) launch.key = shared;
  return launch;
}

// A process that a rank starts has the rank's environment, and may be linked with MPI too. So only
// the start of MPI makes a process a rank.
ProcessFiles::Role role_in(const Launch& launch, bool is_rank) {
  if (launch.rank < 0 && std::getenv(variable::run_key) == nullptr)
    return ProcessFiles::Role::alone;
  return is_rank ? ProcessFiles::Role::rank : ProcessFiles::Role::helper;
}

// Processes with the same id read the same clocks.
std::string clock_id() {
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  return boot.substr(0, boot.find('\n')) + " " + read_link("/proc/thread-self/ns/time");
}

std::string quoted(std::string_view word) {
  const auto is_plain = [](char letter) {
    return static_cast<unsigned char>(letter) > ' ' &&
           std::string_view("!\"#$&'()*;<>?[\\]^`{|}~").find(letter) == std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string text = "'";
  for (const char letter : word) text += letter == '\'' ? "'\\''" : std::string(1, letter);
  return text + "'";
}

// Every stream holds it, so a long one is cut. Its checksum still tells it from others.
std::string command_line() {
  constexpr size_t longest = 1000;
  const std::string words = read_small_file("/proc/thread-self/cmdline");
  std::string line;
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find('\0'));
    line += (line.empty() ? "" : " ") + quoted(word);
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  if (line.size() <= longest) return line;
  return line.substr(0, longest) + " ... #" + std::to_string(format::checksum(bytes_of(line)));
}

}  // namespace

bool is_first_directory(std::string_view path) { return path == first_directory; }

ProcessSetup::ProcessSetup(bool is_rank)
    : launch(launch_to_join()),
      start(take_anchor()),
      buffer_size(number_setting(variable::buffer, 32, 512) * 1024),
      cpus(get_nprocs_conf()),
      files(trace_folder(), launch, role_in(launch, is_rank)),
      buffer_places(chosen_folder(variable::tmpdir, variable::ovni_tmpdir)),
      attributes(is_rank ? launch_attributes() : format::Attributes()),
      event_cost(measure_event_cost()),
      journal(files, start, buffer_size, event_cost) {
  attributes.add(key::host, host_name())
      .add(key::clock_id, clock_id())
      .add(key::wall_offset, wall_offset())
      .add(key::process_id, std::to_string(random_id()))
      .add(key::pid, getpid())
      .add(key::pid_space, read_link("/proc/self/ns/pid"))
      .add(key::program, executable_path())
      .add(key::command, command_line())
      .add(key::launch, launch.family_id())
      .add(key::job, launch.job)
      .add(key::event_cost, event_cost);
  if (const char* run = std::getenv(variable::run_key)) attributes.add(key::run_key, run);
  const int stack_depth = read_stack_depth();
  if (std::getenv(variable::stack_depth.name) != nullptr)
    attributes.add(key::stack_depth, stack_depth);
  if (journal.keep != 0) attributes.add(key::keep, static_cast<int64_t>(journal.keep));
}

format::Attributes ProcessSetup::launch_attributes() const {
  format::Attributes said;
  if (launch.rank >= 0)
    said.add(key::launch_rank, launch.rank).add(key::launch_ranks, launch.ranks);
  return said;
}

}  // namespace weft::record
