#include "tracer/record/process_setup.hpp"

#include "tracer/record/clock.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/run_folder.hpp"
#include "tracer/record/settings.hpp"
#include "tracer/record/small_file.hpp"

namespace weft::record {
namespace {

constexpr int streams_that_stay_open = 8;

std::optional<std::string> folder_setting(const variable::Spec& ours, const char* ovnis) {
  const auto folder = text_setting(ours);
  return folder ? folder : text_setting({ovnis, "", "", ours.fallback, ""});
}

// Empty if the buffers are to lie beside the streams.
std::string choose_buffer_folder(uint32_t buffer_size) {
  const auto setting = folder_setting(variable::tmpdir, "OVNI_TMPDIR");
  if (!setting) return {};
  try {
    std::string folder = make_folder(*setting);
    const BufferFile trial(folder + "/." + std::to_string(random_id()), buffer_size);
    unlink(trial.path().c_str());
    return folder;
  } catch (const std::system_error& error) {
    notice(variable::tmpdir.name, std::string(variable::tmpdir.name) + ": " + error.what() +
                                      "; the buffers go into the trace folder");
    return {};
  }
}

// Processes with the same id read the same clocks.
std::string clock_id() {
  const std::string boot = read_small_file("/proc/sys/kernel/random/boot_id");
  return boot.substr(0, boot.find('\n')) + " " + read_link("/proc/self/ns/time");
}

}  // namespace

ProcessSetup::ProcessSetup(bool is_rank) {
  namespace key = format::attribute;
  Launch launch = this_launch();
  // A helper that a rank starts has the rank's environment, but must not take its place.
  if (const char* shared = std::getenv(variable::run_key);
      !is_rank && launch.rank < 0 && shared != nullptr)
    launch.key = shared;
  if (!is_rank) launch.rank = -1;
  shared_.process_start = take_anchor();
  shared_.stem = join_run(
      folder_setting(variable::dir, "OVNI_TRACEDIR").value_or(std::string(variable::dir.fallback)),
      launch);
  shared_.buffer_size = number_setting(variable::buffer, 32, 512) * 1024;
  shared_.buffer_folder = choose_buffer_folder(shared_.buffer_size);
  shared_.attributes.add(key::host, host_name())
      .add(key::clock_id, clock_id())
      .add(key::wall_offset, wall_offset())
      .add(key::process_id, std::to_string(random_id()))
      .add(key::pid, getpid())
      .add(key::program, read_link("/proc/self/exe"))
      .add(key::job, launch.job);
  // MPI has the last word on these, but a process may die before it speaks.
  if (launch.rank >= 0) {
    shared_.attributes.add(key::launch_rank, launch.rank).add(key::launch_ranks, launch.ranks);
  }
}

ThreadStream::Setup ProcessSetup::for_thread(int ordinal,
                                             std::optional<uint64_t> first_clock) const {
  ThreadStream::Setup setup = shared_;
  setup.stem = stream_stem(shared_.stem, ordinal);
  setup.stays_open = ordinal < streams_that_stay_open;
  setup.first_clock = first_clock;
  setup.attributes.add(format::attribute::streams, ordinal + 1);
  return setup;
}

}  // namespace weft::record
