#include "emulator/timeline/code_names.hpp"

namespace weft {

std::string name_of(const Activity& activity, const Outline& outline) {
  const auto end = [&](Point point, const char* otherwise) {
    if (point.function == mpi::Function::none) return std::string(otherwise);
    std::string name(name_of(point.function));
    if (point.site == no_site) return name;
    const Site& site = outline.sites[point.site];
    return name + " at " +
           (outline.site_names.empty() ? site_text(site.place, site.function)
                                       : outline.site_names[point.site]);
  };
  const bool is_code =
      activity.kind == Activity::Kind::compute || activity.kind == Activity::Kind::paused;
  return (is_code ? end(activity.from, "start") + " .. " : "") + end(activity.to, "end");
}

}  // namespace weft
