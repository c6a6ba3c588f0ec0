#include "emulator/write/channel_view_writer.hpp"

#include <fmt/format.h>

#include "emulator/write/output_file.hpp"
#include "emulator/write/paraver_files.hpp"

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

class ChannelViewWriter : public ViewWriter {
 public:
  ChannelViewWriter(View& view, const std::filesystem::path& folder, int64_t date,
                    const Selection& selection)
      : view_(view),
        folder_(folder),
        date_(date),
        selection_(selection),
        prv_(folder / (view.name() + ".prv")) {
    prv_.append(fmt::format("{}:0:1:1({}:1)\n", prv_header(date, 0), view.rows().size()));
  }

  std::unique_ptr<Part> make_part() const override { return std::make_unique<Changes>(); }

  bool take(Part& part) override {
    std::vector<Change>& changes = static_cast<Changes&>(part).changes;
    changes.clear();
    changes.swap(view_.changes);
    if (!selection_.is_all()) cut(changes);
    return !changes.empty();
  }

  void write(const Part& part) override { prv_.append(part.text.view()); }

  std::filesystem::path finish(int64_t duration) override {
    Changes unchanged_since;
    unchanged_since.changes = take_first_values();
    unchanged_since.format();
    write(unchanged_since);
    std::string pcf = pcf_options() + colours(std::ssize(palette) * 8);
    for (const ChannelSpec& channel : view_.channels()) {
      pcf += pcf_event_type(channel.paraver_type, channel.title, channel.labels);
      write_cfgs(channel);
    }
    write_file(folder_ / (view_.name() + ".pcf"), pcf);
    write_file(folder_ / (view_.name() + ".row"),
               row_section("NODE", {"hostname"}) + row_section("THREAD", view_.rows()));
    prv_.write_at(0, prv_header(date_, duration));
    prv_.commit();
    return prv_.path();
  }

 private:
  struct Changes : Part {
    void format() override {
      constexpr std::string_view start = "2:0:1:1";
      text.reset(changes.size() * (start.size() + 4 * PrvText::longest_number + 1));
      for (const Change& change : changes) {
        text.text(start);
        text.number(change.row + 1);
        text.time(change.time);
        text.number(change.paraver_type);
        text.number(change.value);
        text.end_line();
      }
    }
    std::vector<Change> changes;
  };

  std::vector<Change> take_first_values() {
    std::vector<Change> changes;
    for (const auto& [place, value] : std::exchange(before_window_, {})) {
      if (value != 0) changes.push_back({0, value, place.first, place.second});
    }
    return changes;
  }

  // The window opens with the values that hold by then.
  void cut(std::vector<Change>& changes) {
    std::vector<Change> kept;
    for (Change change : changes) {
      if (change.time <= selection_.from) {
        before_window_[{change.row, change.paraver_type}] = change.value;
      } else if (change.time <= selection_.to) {
        if (!before_window_.empty()) kept = take_first_values();
        change.time -= selection_.from;
        kept.push_back(change);
      }
    }
    changes = std::move(kept);
  }

  void write_cfgs(const ChannelSpec& channel) const {
    const auto folder = folder_ / "cfg" / view_.name() / Catalog::get().model(channel.model).name;
    const std::string suffix = fmt::format(" ({} view)", view_.name());
    Cfg cfg{channel.title + suffix,
            {channel.paraver_type},
            channel.labels.empty() ? 0 : channel.labels.rbegin()->first};
    cfg.looks_back = channel.is_counter;
    write_file(folder / (channel.name + ".cfg"), cfg_text(cfg));
    if (channel.model != ModelId::mpi) return;
    for (const auto& [file, title, statistic] :
         {std::tuple{"call-count.cfg", "MPI calls", "# Bursts"},
          {"call-time.cfg", "Time in MPI calls", "Time"}}) {
      cfg.title = title + suffix;
      cfg.statistic = statistic;
      write_file(folder / file, cfg_text(cfg));
    }
  }

  View& view_;
  std::filesystem::path folder_;
  int64_t date_;
  const Selection& selection_;
  std::map<std::pair<uint32_t, int32_t>, int64_t> before_window_;  // By row and type.
  OutputFile prv_;
};

}  // namespace

std::unique_ptr<ViewWriter> make_channel_view_writer(View& view,
                                                     const std::filesystem::path& folder,
                                                     int64_t date, const Selection& selection) {
  return std::make_unique<ChannelViewWriter>(view, folder, date, selection);
}

}  // namespace weft
