#include "pmpi_wrappers/control.hpp"

#include "pmpi_wrappers/call.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/settings.hpp"

namespace weft::pmpi {

void control(int level) {
  if (level == 2) record::flush();
  if ((level != 0 && level != 1) || record::is_paused.exchange(level == 0) == (level == 0)) return;
  if (level == 0) admitted_sites.clear();
  record::append(event::Recording{level});
}

void apply_start_setting() {
  if (record::choice_setting(variable::start) == "paused") control(0);
}

}  // namespace weft::pmpi
