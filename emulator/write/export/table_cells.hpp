// Makes the cells of names, threads and times, and fills the table of call paths.
#pragma once

#include <deque>

#include "emulator/timeline/outline.hpp"
#include "emulator/write/export/table.hpp"

namespace weft {

// Numbers the paths of all passes from 1.
class PathTable {
 public:
  explicit PathTable(const OpenTable& open);
  int64_t number_of(const Site& site);

 private:
  RowSink& rows_;
  absl::flat_hash_map<Site, int64_t> numbers_;
};

// For one pass. What is unknown is an empty cell.
class TableCells {
 public:
  TableCells(const mpi::Run& run, const Selection& window, const Outline& outline, PathTable& paths)
      : run_(run),
        window_(window),
        outline_(outline),
        paths_(paths),
        is_chosen_(window.threads_of(run.trace)) {}

  bool is_chosen(ThreadId thread) const { return is_chosen_[thread]; }
  bool has(ThreadId thread, int64_t time) const {
    return is_chosen(thread) && window_.has_time(time);
  }
  Cell rank(ThreadId thread) const {
    return thread == no_thread ? Cell() : int64_t{run_.trace.rank_of(thread)};
  }
  Cell tid(ThreadId thread) const { return int64_t{run_.trace.threads[thread].tid}; }
  static Cell function(Point point) {
    return point.function == mpi::Function::none ? Cell() : name_of(point.function);
  }
  Cell site(SiteId id) {
    return id == no_site ? Cell() : Cell(frame(sites_, outline_.sites, id).place);
  }
  Cell path(SiteId id) { return id == no_site ? Cell() : frame(sites_, outline_.sites, id).path; }
  Cell label(LabelId id);
  Cell file(FileId id);
  Cell communicator(CommId id);

  struct Frame {
    std::string function, place;
    int64_t path = 0;
  };
  const Frame& stack(StackId id) { return frame(stacks_, outline_.stacks, id); }

  // What the window has of something that lasts.
  struct Part {
    Cell begin, end, cut;
  };
  std::optional<Part> part(ThreadId thread, int64_t begin, int64_t end) const;

 private:
  template <class Id>
  const Frame& frame(std::deque<Frame>& known, const Table<Id, Site>& all, Id id) {
    if (id >= known.size()) known.resize(id + 1);
    if (known[id].path == 0) known[id] = frame_of(all[id]);
    return known[id];
  }
  Frame frame_of(const Site& site);

  const mpi::Run& run_;
  const Selection& window_;
  const Outline& outline_;
  PathTable& paths_;
  std::vector<bool> is_chosen_;
  // Cells point into these.
  std::deque<Frame> sites_, stacks_;
  std::deque<std::string> labels_, files_;
  std::map<CommId, std::string> communicators_;
};

}  // namespace weft
