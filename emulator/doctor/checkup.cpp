#include "emulator/doctor/checkup.hpp"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>
#include <regex>

#include "emulator/doctor/installation.hpp"
#include "emulator/files/output_file.hpp"
#include "emulator/read/weft/folder.hpp"
#include "emulator/run/open_trace.hpp"
#include "emulator/text/text.hpp"
#include "emulator/trace/identity.hpp"
#include "tracer/format/loader_paths.hpp"
#include "tracer/format/platform.hpp"
#include "tracer/format/variables.hpp"

namespace weft::cli {
namespace {

void note(const std::string& text) { fmt::print("ok:      {}\n", printable(text)); }

std::vector<std::string> lines_from(const std::string& command) {
  std::fflush(stdout);
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen(command.c_str(), "r"), pclose);
  std::string text;
  for (int letter = 0; pipe && (letter = std::fgetc(pipe.get())) != EOF;)
    text += static_cast<char>(letter);
  return absl::StrSplit(text, '\n', absl::SkipWhitespace());
}

bool has_back_end(const platform::Abi& abi) {
  return &abi == &platform::standard ||
         fs::exists(prefix() / fmt::format("lib/weft/{}.so", abi.name));
}

// What Open MPI's and MPICH's own code has in its messages, even when it is stripped.
bool contains_mpi(const fs::path& program) {
  const InputFile file(program);
  std::vector<std::byte> block(1 << 20);
  for (uint64_t offset = 0; offset < file.size(); offset += block.size() - 64) {
    const std::string_view text = text_of(file.read(offset, block));
    for (const char* mark : {"ompi_mpi_init", "MPIR_Init_thread", "MPII_Init_thread"}) {
      if (text.find(mark) != std::string_view::npos) return true;
    }
  }
  return false;
}

constexpr std::string_view rank_says = "weft-doctor:";

}  // namespace

void Checkup::problem(const std::string& text) {
  has_problems_ = true;
  fmt::print("problem: {}\n", printable(text));
}

void Checkup::check_installation() {
  std::vector<std::string> titles;
  for (const platform::Abi* abi : platform::abis) {
    if (has_back_end(*abi)) titles.emplace_back(abi->title);
  }
  note(fmt::format("{} is version " WEFT_VERSION ", with back ends for {}",
                   installed("lib/libtrace.so").string(), fmt::join(titles, ", ")));
  const std::string library = installed("lib/libtrace.so");
  if (const std::string obstacle = obstacle_to_preloading(); !obstacle.empty()) {
    problem(obstacle);
  } else if (!loader::fits_in_preload(library) && !tracer_is_preloaded()) {
    note(
        "LD_PRELOAD cannot hold that path, so start with weft run, or put the library's folder in "
        "LD_LIBRARY_PATH and its name alone in LD_PRELOAD");
  }
}

void Checkup::check_clock() {
  std::string source = "unknown",
              setting = absl::AsciiStrToLower(environment(variable::clock.name));
  std::ifstream(platform::clock_source_file) >> source;
  absl::StripAsciiWhitespace(&setting);
  const std::string cause =
      setting == "monotonic" ? std::string(variable::clock.name) + " asks for it"
      : !environment(variable::perf.name).empty() ? std::string(variable::perf.name) + " needs it"
      : source != platform::counter_source        ? "the kernel's clock source is " + source
                                                  : "";
  note(cause.empty() ? "the clock is the cycle counter, which the kernel trusts on this host"
                     : "the clock is CLOCK_MONOTONIC, as " + cause);
}

void Checkup::check_program(const std::string& name) {
  const auto on_path = lines_from("command -v -- " + shell_quoted(name));
  const std::string program = fs::exists(name) || on_path.empty() ? name : on_path[0];
  std::array<std::byte, 4> magic{};
  if (text_of(InputFile(program).read(0, magic)) != "\177ELF")
    return problem(
        program +
        " is no binary. A script passes the preload on; ask about the program that it starts");
  if ((fs::status(program).permissions() & (fs::perms::set_uid | fs::perms::set_gid)) !=
      fs::perms::none)
    problem(program + " is setuid or setgid, so the loader ignores LD_PRELOAD for other users");

  static const std::regex found(R"(\s*(lib\S*mpi\S*) => (.*?)( \(0x\w+\))?)");
  static const std::regex openshmem(R"(\s*lib(oshmem|sma)\.so.*)");
  const auto libraries =
      lines_from("LC_ALL=C LD_PRELOAD= ldd -- " + shell_quoted(program) + " 2>&1");
  if (std::ranges::any_of(
          libraries, [](const std::string& line) { return std::regex_match(line, openshmem); }))
    problem(program +
            " is linked with OpenSHMEM, whose calls weft does not record; a trace can hold only "
            "its calls of MPI");
  bool is_dynamic = false;
  for (const std::string& line : libraries) {
    is_dynamic = is_dynamic || line.find(" => ") != std::string::npos;
    std::smatch parts;
    if (!std::regex_match(line, parts, found)) continue;
    if (parts[2] == "not found")
      return problem(
          fmt::format("{} needs {}, which the loader does not find; load its MPI's module", program,
                      parts.str(1)));
    void* library = dlopen(parts.str(2).c_str(), RTLD_LAZY);
    for (const char* mark : {platform::mpi_mark, "MPI_Init"}) {
      if (Dl_info owner{}; library != nullptr && dladdr(dlsym(library, mark), &owner) != 0)
        return check_mpi(program, owner.dli_fname);
    }
  }
  if (!is_dynamic)
    return problem(program +
                   " is linked statically, so nothing can be preloaded; link it without -static");
  if (contains_mpi(program))
    return problem(program +
                   " has its MPI linked statically, so its calls pass no preloaded library; link "
                   "it to the shared libmpi");
  note(program +
       " links no MPI. One that it loads later, as Python does, is traced; ask about that module's "
       ".so");
}

void Checkup::check_mpi(const std::string& program, const std::string& library) {
  void* handle = dlopen(library.c_str(), RTLD_LAZY);
  std::string version(1 << 14, '\0');  // More than any MPI_MAX_LIBRARY_VERSION_STRING.
  int length = 0;
  if (const auto ask =
          reinterpret_cast<int (*)(char*, int*)>(dlsym(handle, "PMPI_Get_library_version")))
    ask(version.data(), &length);
  version.resize(std::strcspn(version.c_str(), ",\n"));
  absl::RemoveExtraAsciiWhitespace(&version);
  std::ranges::replace(version, '\t', ' ');
  note(fmt::format("{} uses {}, from {}", program, version.empty() ? "an MPI" : version, library));

  // An ABI shim may be linked with the MPI that it hides.
  const platform::Abi* abi = platform::abi_of(library, [&](const char* name) {
    void* address = dlsym(handle, name);
    Dl_info owner{};
    return dladdr(address, &owner) != 0 && library == owner.dli_fname ? address : nullptr;
  });
  if (abi == nullptr)
    return problem(
        "its ABI is neither Open MPI's, MPICH's nor the standard's, so its calls pass through "
        "unrecorded");
  if (!has_back_end(*abi))
    return problem(fmt::format(
        "this weft has no back end for {}; build it with -DWEFT_MPICC set to that MPI's mpicc",
        abi->title));
  note(fmt::format("the back end for {} fits", abi->title));
}

void Checkup::check_environment() {
  const std::string preload = environment("LD_PRELOAD");
  if (preload.find("libtrace") != std::string::npos && !tracer_is_preloaded())
    problem("LD_PRELOAD is " + preload + ", and the loader cannot load that");
  if (std::regex_search(preload, std::regex(R"((^|[: ])[^/: ][^: ]*/libtrace)")))
    problem("LD_PRELOAD has a relative path, which ranks that start in another folder do not find");
  fs::path folder = fs::absolute(trace_folder());
  while (access(folder.c_str(), F_OK) != 0) folder = folder.parent_path();
  if (!fs::is_directory(folder) || access(folder.c_str(), W_OK) != 0)
    problem(fmt::format("the trace folder {} cannot be written; set {}", trace_folder().string(),
                        variable::dir.name));
}

void Checkup::check_trace() {
  const fs::path folder = trace_folder();
  if (!fs::is_directory(folder) || list_weft_runs(folder).empty())
    return note(folder.string() + " holds no run yet");
  Anomalies anomalies;
  try {
    const Trace trace = open_trace(folder, anomalies);
    if (trace.run_count > 1) note(describe_choice(trace));
    note(fmt::format("{} holds {} on {}", trace.folder.string(),
                     counted(trace.processes.size(), "process"),
                     counted(trace.looms.size(), "host")));
  } catch (const Refusal& refusal) {
    problem(refusal.what());
  }
  for (const std::string& message : anomalies.messages()) problem(message);
  if (anomalies.count(Anomaly::missing_rank) > 0)
    problem(
        "to see what reaches the other hosts, add --launcher with your mpirun or srun and its "
        "options");
}

void Checkup::check_launcher(const std::string& launcher) {
  if (!obstacle_to_preloading().empty()) return;  // check_installation has said so.
  const fs::path folder = trace_folder();
  const fs::path token = folder / fmt::format(".doctor-{}", std::random_device()());
  const absl::Cleanup remove = [&, is_new = !fs::exists(folder)] {
    unlink(token.c_str());
    if (is_new) rmdir(folder.c_str());
  };
  write_file(token, "");
  if (environment("LD_PRELOAD").find("libtrace") == std::string::npos) preload_tracer();
  std::map<std::string, std::set<std::string>> hosts;  // By their answer.
  for (const std::string& line :
       lines_from(fmt::format("{} {} doctor --as-rank {}", launcher,
                              shell_quoted(installed("bin/weft")), token.filename().string()))) {
    const size_t start = line.find(rank_says);
    if (start == std::string::npos) continue;
    const std::pair<std::string, std::string> said =
        absl::StrSplit(line.substr(start + rank_says.size()), ' ');
    hosts[said.first].insert(said.second);
  }
  if (hosts.empty())
    problem(fmt::format("`{}` started no rank; {} must exist on every host", launcher,
                        prefix().string()));
  for (const auto& [answer, names] : hosts) {
    const std::string where = fmt::format("on {}", fmt::join(names, ", "));
    if (answer == "11") note(where + ", ranks have the tracer and share the trace folder");
    if (answer.starts_with('0'))
      problem(where +
              ", ranks start without the tracer. Have the launcher export LD_PRELOAD, and keep the "
              "library at the same path on every host");
    if (answer.ends_with('0'))
      problem(
          fmt::format("{}, ranks do not see the trace folder. Give {} an absolute path on a shared "
                      "file system, and export it",
                      where, variable::dir.name));
  }
}

void answer_as_rank(const std::string& token) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  fmt::print("{}{:d}{:d} {}\n", rank_says, tracer_is_preloaded(),
             fs::exists(trace_folder() / token), host.data());
}

}  // namespace weft::cli
