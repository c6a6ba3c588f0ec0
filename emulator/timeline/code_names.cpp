#include "emulator/timeline/code_names.hpp"

namespace weft {

std::string short_place(const Site& site) {
  const size_t offset = site.place.rfind("+0x");
  if (site.line > 0 || site.function == site.place || offset == std::string::npos)
    return site.place;
  std::string name = site.function.substr(0, site.function.find_first_of("(<", 1));
  if (const size_t last = name.rfind("::"); last != std::string::npos && last > 0) {
    if (const size_t outer = name.rfind("::", last - 1); outer != std::string::npos)
      name.erase(0, outer + 2);
  }
  return name + "@" + site.place.substr(offset + 1);
}

std::string name_of(const Activity& activity, const Outline& outline) {
  const auto end = [&](Point point, const char* otherwise) {
    if (point.function == mpi::Function::none) return std::string(otherwise);
    return std::string(mpi::spec_of(point.function).name()) +
           (point.site == 0 ? "" : " at " + short_place(outline.sites[point.site]));
  };
  return (activity.kind == Activity::Kind::call ? "" : end(activity.from, "start") + " .. ") +
         end(activity.to, "end");
}

}  // namespace weft
