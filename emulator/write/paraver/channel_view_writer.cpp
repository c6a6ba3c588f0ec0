#include "emulator/write/paraver/channel_view_writer.hpp"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "emulator/files/output_file.hpp"
#include "emulator/write/paraver/cfg_text.hpp"
#include "emulator/write/paraver/paraver_files.hpp"

namespace weft {
namespace {

// Paul Tol's schemes for colour-blind readers, after black for "nothing". Values go round them.
constexpr std::array<uint32_t, 17> palette = {
    0x4477aa, 0xee6677, 0x228833, 0xccbb44, 0x66ccee, 0xaa3377, 0xbbbbbb, 0xee7733, 0x009988,
    0xcc3311, 0xffaabb, 0x99ddff, 0x999933, 0xeedd88, 0xaa4499, 0x44bb99, 0x0077bb};

std::string colours(int64_t count) {
  std::string text = "STATES_COLOR\n" + pcf_colour(0, 0);
  for (int64_t value = 1; value <= count; ++value)
    text += pcf_colour(value, palette[(value - 1) % palette.size()]);
  return text + "\n\n";
}

// Of the threads, those of the chosen ranks; of the CPUs, those of their looms.
struct ChosenRows {
  ChosenRows(const View& view, const Trace& trace, const Selection& selection)
      : places(view.rows().size(), -1) {
    const std::vector<bool> is_chosen = selection.threads_of(trace);
    std::vector<bool> has_chosen(trace.looms.size());
    for (const ThreadId thread : trace.threads.ids()) {
      if (is_chosen[thread]) has_chosen[trace.process_of(thread).loom] = true;
    }
    const bool of_threads = view.name() == "thread", of_cpus = view.name() == "cpu";
    const std::vector<std::string> programs = programs_by_rank(trace);
    for (uint32_t row = 0; row < places.size(); ++row) {
      if ((of_threads && !is_chosen[row]) || (of_cpus && !has_chosen[view.loom_of(row)])) continue;
      places[row] = static_cast<int32_t>(names.size());
      names.push_back(view.rows()[row]);
      if (of_threads) names.back() += rank_note(trace.rank_of(ThreadId{row}), selection, programs);
    }
  }

  std::vector<int32_t> places;  // By the view's row; -1 for one that is left out.
  std::vector<std::string> names;
};

class ChannelViewWriter : public ViewWriter {
 public:
  ChannelViewWriter(View& view, ChosenRows rows, const Trace& trace, const Rounds& rounds,
                    const Destination& destination, const Selection& selection, Workers& workers)
      : ViewWriter(destination, view.name(), trace.start_date,
                   fmt::format(":0:1:1({}:1)\n", rows.names.size()), workers),
        view_(view),
        rows_(std::move(rows)),
        rounds_(rounds),
        selection_(selection),
        overhang_([&view](const Change& change) { return view.loom_of(change.row); }) {}

  std::unique_ptr<Part> make_part() const override { return std::make_unique<Changes>(); }

  bool take(Part& part, Workers& workers) override {
    const Frontier& frontier = rounds_.frontier();
    if (std::exchange(rounds_taken_, rounds_.count()) == rounds_.count()) return false;
    std::vector<Change>& changes = static_cast<Changes&>(part).changes;
    changes.clear();
    changes.swap(view_.changes);
    overhang_.cut(changes, frontier);
    if (!selection_.is_all()) cut(changes, frontier.time);
    if (!selection_.ranks.empty()) {
      std::erase_if(changes, [&](const Change& change) { return rows_.places[change.row] < 0; });
      for (Change& change : changes) change.row = rows_.places[change.row];
    }
    deal_by_time(changes, workers);
    return true;
  }

  fs::path finish(const ViewFolder* folder, Workers& /*workers*/) override {
    if (folder != nullptr) {
      std::string pcf = colours(std::ssize(palette) * 8);
      for (const ChannelSpec& channel : view_.channels()) {
        pcf += pcf_event_type(channel.paraver_type, channel.title, channel.labels);
        write_cfgs(*folder, channel);
      }
      folder->write_pcf(view_.name(), pcf);
      write_file(folder->path() / (view_.name() + ".row"),
                 row_section("NODE", {"hostname"}) + row_section("THREAD", rows_.names));
    }
    return prv.publish();
  }

 private:
  struct Changes : Part {
    [[gnu::flatten]] void make_text() override {
      constexpr std::string_view start = "2:0:1:1";
      PrvText::Cursor out = text.resume();
      text.reserve(out, changes.size() * (start.size() + 4 * PrvText::longest_number + 1));
      PrvText::Cursor::LastTime last;
      order.visit(changes, [&](const Change change) {
        out.text(start);
        out.number(change.row + 1);
        out.time(change.time, last);
        out.number(change.paraver_type);
        out.number(change.value);
        out.end_line();
      });
      text.end(out);
    }
    std::vector<Change> changes;
  };

  // The window opens with the values that hold by then.
  void cut(std::vector<Change>& changes, int64_t frontier) {
    std::erase_if(changes, [&](const Change& change) {
      if (change.time <= selection_.from)
        before_window_[{change.row, change.paraver_type}] = change.value;
      return change.time <= selection_.from || change.time > selection_.to;
    });
    for (Change& change : changes) change.time -= selection_.from;
    if (frontier <= selection_.from || before_window_.empty()) return;
    std::vector<Change> first;
    for (const auto& [place, value] : std::exchange(before_window_, {})) {
      if (value != 0) first.emplace_back(0, value, place.first, place.second);
    }
    std::ranges::sort(
        first, {}, [](const Change& change) { return std::pair(change.row, change.paraver_type); });
    changes.insert(changes.begin(), first.begin(), first.end());
  }

  void write_cfgs(const ViewFolder& folder, const ChannelSpec& channel) const {
    const std::string place = view_.name() + "/" + Catalog::get().model(channel.model).name + "/",
                      suffix = fmt::format(" ({} view)", view_.name());
    const CfgWindow window{channel.title + suffix,
                           {channel.paraver_type},
                           channel.labels.empty() ? 0 : channel.labels.rbegin()->first,
                           channel.is_counter ? CfgWindow::Reads::next : CfgWindow::Reads::last};
    folder.write_cfg(place + channel.name, timeline_cfg(window));
    if (channel.model != ModelId::mpi || view_.name() != "thread") return;
    // A CPU hides the calls of threads that share it. The weight keeps the tables off that view.
    constexpr int64_t thread_state = 4;
    const CfgWindow has_started{"Thread has started", {thread_state}, 1, CfgWindow::Reads::sign};
    folder.write_cfg(place + "call-count", table_cfg({"MPI calls" + suffix, window,
                                                      CfgTable::Sums::bursts, has_started}));
    folder.write_cfg(place + "call-time", table_cfg({"Time in MPI calls" + suffix, window,
                                                     CfgTable::Sums::time, has_started}));
  }

  View& view_;
  ChosenRows rows_;
  const Rounds& rounds_;
  uint64_t rounds_taken_ = 0;
  const Selection& selection_;
  Overhang<Change> overhang_;
  absl::flat_hash_map<std::pair<uint32_t, int32_t>, int64_t> before_window_;  // By row and type.
};

}  // namespace

std::unique_ptr<ViewWriter> make_channel_view_writer(View& view, const Trace& trace,
                                                     const Rounds& rounds,
                                                     const Destination& destination,
                                                     const Selection& selection, Workers& workers) {
  return std::make_unique<ChannelViewWriter>(view, ChosenRows(view, trace, selection), trace,
                                             rounds, destination, selection, workers);
}

}  // namespace weft
