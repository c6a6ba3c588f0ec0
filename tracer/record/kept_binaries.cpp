#include "tracer/record/kept_binaries.hpp"

#include <sys/sendfile.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <vector>

#include "tracer/format/layout.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/settings.hpp"

namespace weft::record {
namespace {

struct Binary {
  std::string name;  // The loader's.
  unwind::LoadedCode code;
  std::string build_id;
  uint64_t build_id_offset = 0;  // In the file.
};

int list_binary(dl_phdr_info* module, size_t /*size*/, void* list) {
  const std::span segments(module->dlpi_phdr, module->dlpi_phnum);
  const auto text = std::ranges::find_if(segments, [](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0;
  });
  if (text == segments.end()) return 0;
  Binary binary{module->dlpi_name,
                unwind::code_in(segments, module->dlpi_addr, module->dlpi_addr + text->p_vaddr)};
  binary.build_id = text_of(binary.code.build_id);
  const uint64_t id = reinterpret_cast<uint64_t>(binary.code.build_id.data()) - module->dlpi_addr;
  for (const ElfW(Phdr) & segment : segments) {
    if (segment.p_type == PT_NOTE && id - segment.p_vaddr < segment.p_memsz)
      binary.build_id_offset = id - segment.p_vaddr + segment.p_offset;
  }
  binary.code.build_id = {};
  static_cast<std::vector<Binary>*>(list)->push_back(std::move(binary));
  return 0;
}

bool is_of_the_system(std::string_view path) {
  return !path.starts_with("/usr/local/") &&
         (path.starts_with("/usr/") || path.starts_with("/lib/") || path.starts_with("/lib64/"));
}

// The file may have been replaced since it was loaded.
bool has_build_id(const Descriptor& file, const Binary& binary) {
  std::string found(binary.build_id.size(), '\0');
  return pread(*file, found.data(), found.size(), static_cast<off_t>(binary.build_id_offset)) ==
             std::ssize(found) &&
         found == binary.build_id;
}

// The program may need the space more.
bool has_room_for(const Descriptor& folder, off_t size) {
  constexpr off_t largest = off_t{512} << 20, share_of_free_space = 20;
  struct statvfs disk {};
  return size <= largest && !exceeds_size_limit(size) && fstatvfs(*folder, &disk) == 0 &&
         disk.f_bavail * disk.f_frsize / share_of_free_space > static_cast<uint64_t>(size);
}

// Whoever creates the draft makes the copy. That of a killed process is cleared for the next run.
void copy_into(const Descriptor& folder, const std::string& name, const Descriptor& source,
               const struct stat& status) {
  const std::string draft = name + ".part";
  const Descriptor copy(*folder, draft.c_str(), O_WRONLY | O_CREAT | O_EXCL, status.st_mode & 0666);
  if (!copy.is_open()) {
    constexpr time_t abandoned_after = 600;
    struct stat other {};
    if (fstatat(*folder, draft.c_str(), &other, AT_SYMLINK_NOFOLLOW) == 0 &&
        other.st_mtime + abandoned_after < time(nullptr))
      unlinkat(*folder, draft.c_str(), 0);
    return;
  }
  off_t done = 0;
  while (done < status.st_size && sendfile(*copy, *source, &done, status.st_size - done) > 0) {
  }
  if (done < status.st_size || renameat(*folder, draft.c_str(), *folder, name.c_str()) != 0)
    unlinkat(*folder, draft.c_str(), 0);
}

// A process asks once, since the rank that was first may have exited by the next time.
bool is_first_to_keep(const std::string& build_id) {
  struct Asked {
    std::mutex mutex;
    std::set<std::string> builds;
  };
  Asked& asked = of_this_process<Asked>();
  const std::lock_guard lock(asked.mutex);
  return asked.builds.insert(build_id).second &&
         is_first_on_host(std::hash<std::string>{}(build_id));
}

void copy_binary(ProcessFiles& files, Binary& binary) {
  if (is_of_the_system(binary.name)) return;
  binary.code.build_id = bytes_of(binary.build_id);
  const ModuleDefinition module(
      binary.code, binary.name.empty() ? "/proc/thread-self/exe" : binary.name.c_str());
  const std::string name(module.id().substr(0, module.id().size() - 1));
  if (!module.is_claimed() || !is_first_to_keep(name)) return;
  const std::string path = absolute_path(binary.name.c_str());
  if (is_of_the_system(path)) return;
  const Descriptor source(AT_FDCWD, path.c_str(), O_RDONLY);
  struct stat status {};
  if (!source.is_open() || fstat(*source, &status) != 0 || status.st_uid != geteuid() ||
      !has_build_id(source, binary))
    return;
  const Descriptor folder = files.open_beside_run(std::string(format::binaries_folder));
  if (folder.is_open() && faccessat(*folder, name.c_str(), F_OK, 0) != 0 &&
      has_room_for(folder, status.st_size))
    copy_into(folder, name, source, status);
}

}  // namespace

void copy_binaries(ProcessFiles& files) {
  static const bool is_wanted = choice_setting(variable::binaries) == "keep";
  if (!is_wanted) return;
  std::vector<Binary> binaries;
  dl_iterate_phdr(list_binary, &binaries);
  for (Binary& binary : binaries) copy_binary(files, binary);
}

}  // namespace weft::record
