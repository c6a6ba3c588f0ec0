#include "emulator/sites/packages.hpp"

#include <filesystem>
#include <fstream>

namespace weft {

std::string package_of(const std::string& binary) {
  constexpr std::string_view usr = "/usr";  // A package may name /lib for /usr/lib.
  if (!binary.starts_with(usr)) return "";
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator("/var/lib/dpkg/info", error)) {
    if (entry.path().extension() != ".list") continue;
    std::ifstream files(entry.path());
    for (std::string file; std::getline(files, file);) {
      if (file != binary && file != std::string_view(binary).substr(usr.size())) continue;
      const std::string name = entry.path().stem();
      return name.substr(0, name.find(':'));
    }
  }
  return "";
}

}  // namespace weft
