// What a pass knows of the run as a whole: its names, its rows, and the time that answers cover.
#pragma once

#include "emulator/timeline/bounds.hpp"

namespace weft {

// A listener finds every name in it that it has been given the number of.
struct Outline {
  explicit Outline(const Trace& trace, bool is_whole = false) : bounds(trace, is_whole) {}

  Table<SiteId, Site> sites;
  Table<StackId, Site> stacks;
  Table<FileId, std::string> files;
  Table<LabelId, std::string> labels;
  Numbering<Activity, ActivityId> activities;
  Bounds bounds;
  Table<ThreadId, Location> locations;  // This worker's, as far as the pass has come.
  // Of the batch that is being applied. No other has it until that has been followed up.
  static constexpr uint32_t max_slots = 4;
  uint32_t slot = 0;
  // These are known at the end.
  std::vector<std::string> site_names;  // See tell_apart.
  int64_t reached = 0;                  // The trace's end, or a time beyond the window.
  int extra_frames = 0;                 // How many callers beyond the site were recorded, at most.

  // How much of a time in which the location stays as it is counts for an answer.
  int64_t recorded(const Location& at, const Selection& window, int64_t begin, int64_t end) const {
    if (at.is_paused || end <= bounds.begin()) return 0;
    return window.overlap(std::max(begin, bounds.begin()), std::min(end, bounds.end_of(at.thread)));
  }
  const Activity& operator[](ActivityId id) const { return activities.all()[id]; }
};

}  // namespace weft
