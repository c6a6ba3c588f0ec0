#include "pmpi_wrappers/control.hpp"

#include "pmpi_wrappers/call.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/sampler.hpp"
#include "tracer/record/settings.hpp"

namespace weft::pmpi {
namespace {

constinit std::atomic<bool> paused = false;

}  // namespace

bool is_paused() { return paused; }

void control(int level) {
  if (level == 2) record::flush();
  if ((level != 0 && level != 1) || paused.exchange(level == 0) == (level == 0)) return;
  if (level == 0) admitted_sites.clear();
  record::pause_samples(level == 0);
  record::append(event::Recording{level});
}

void apply_start_setting() {
  if (record::choice_setting(variable::start) == "paused") control(0);
}

}  // namespace weft::pmpi
