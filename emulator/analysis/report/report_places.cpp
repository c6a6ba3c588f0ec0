#include "emulator/analysis/report/report_places.hpp"

#include "emulator/text/text.hpp"

namespace weft {

// A library such as HDF5 makes the calls, and the program's own line says more.
FileSite file_site_at(const Outline& outline, Point point) {
  const Site& innermost = outline.sites[point.site];
  const Site* shown = &innermost;
  while (shown->line == 0 && shown->caller != nullptr) shown = shown->caller.get();
  if (shown->line == 0) shown = &innermost;
  const std::string function(name_of(point.function));
  const std::string place = shown == &innermost ? outline.site_names[point.site]
                                                : site_text(shown->place, shown->function);
  return {{},
          function,
          shown->place,
          point.site != no_site ? function + " at " + place : function,
          call_path_of(innermost)};
}

}  // namespace weft
