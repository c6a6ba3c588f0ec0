#include "tracer/hooks/launchers/orte_lists.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "tracer/hooks/launchers/exports.hpp"

namespace weft::launchers {
namespace {

struct Parameter {
  bool is_set;
  int source;
  char value[128 << 10];  // The most that a variable can hold.
};

// Lies in memory that the child shares.
struct Answer {
  Parameter list, delimiter, from_files;
  bool is_complete;
};

constexpr int source_override = 5;  // MCA_BASE_VAR_SOURCE_OVERRIDE in opal/mca/base/mca_base_var.h.

template <typename... Arguments>
bool call_opal(const char* name, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, name);
  return function != nullptr &&
         reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

bool read_parameter(const char* name, Parameter& parameter) {
  int index = 0;
  const char** value = nullptr;
  const char* file = nullptr;
  if (!call_opal("mca_base_var_find_by_name", name, &index) ||
      !call_opal("mca_base_var_get_value", index, &value, &parameter.source, &file))
    return false;
  parameter.is_set = *value != nullptr;
  return !parameter.is_set ||
         memccpy(parameter.value, *value, '\0', sizeof parameter.value) != nullptr;
}

[[noreturn]] void answer_in_child(
    const std::vector<std::pair<std::string, std::string>>& parameters, Answer& answer) {
  // mpirun will complain of a bad file itself.
  const int nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  dup2(nowhere, STDERR_FILENO);
  for (const auto& [name, value] : parameters) set_variable("OMPI_MCA_" + name, value);
  answer.is_complete = call_opal("opal_init_util", nullptr, nullptr) &&
                       read_parameter("mca_base_env_list", answer.list) &&
                       read_parameter("mca_base_env_list_delimiter", answer.delimiter) &&
                       read_parameter("mca_base_env_list_internal", answer.from_files);
  _exit(0);
}

}  // namespace

// Only Open MPI knows where its files are, and their syntax and order. It can be initialised only
// once, so a child asks.
std::optional<OrteLists> ask_orte(
    const std::vector<std::pair<std::string, std::string>>& parameters) {
  void* memory =
      mmap(nullptr, sizeof(Answer), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return std::nullopt;
  Answer& answer = *static_cast<Answer*>(memory);
  const pid_t child = fork();
  if (child == 0) answer_in_child(parameters, answer);
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  std::optional<OrteLists> lists;
  if (answer.is_complete) {
    lists.emplace();
    if (answer.list.is_set) lists->list = answer.list.value;
    lists->list_is_fixed = answer.list.source == source_override;
    if (answer.delimiter.value[0] != '\0') lists->delimiter = answer.delimiter.value[0];
    lists->from_files = answer.from_files.value;
  }
  munmap(memory, sizeof(Answer));
  return lists;
}

}  // namespace weft::launchers
