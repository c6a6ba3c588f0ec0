#include "emulator/write/html/curves.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "emulator/write/html/markup.hpp"

namespace weft::html {
namespace {

constexpr double chart_width = 520, plot_left = 64, plot_right = 496, plot_top = 12,
                 plot_bottom = 250, legend_top = 304, legend_line = 18;

// Okabe and Ito's hues. Each has a shape of its own too, for print in grey.
constexpr std::array<std::pair<const char*, const char*>, 6> curve_styles = {
    {{"#0072b2", "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0"},
     {"#c4490c", "m-4-4h8v8h-8z"},
     {"#009e73", "m0-5l5 9h-10z"},
     {"#cc79a7", "m0-5l5 5l-5 5l-5-5z"},
     {"#e69f00", "m0 5l5-9h-10z"},
     {"#4b3a9e", "m-5-2h3v-3h4v3h3v4h-3v3h-4v-3h-3z"}}};

// At a space if it has one, and never within a character.
std::string shortened(const std::string& name) {
  size_t end = 66;
  if (name.size() <= end) return name;
  end = std::min(end, name.rfind(' ', end));
  while (end > 0 && (name[end] & 0xc0) == 0x80) --end;
  return name.substr(0, end) + " ...";
}

// Round values that enclose those of all curves.
std::vector<double> ticks_of(const Chart& chart) {
  double least = INFINITY, most = 0;
  const auto take = [&](double value) {
    if (value > 0) least = std::min(least, value);
    most = std::max(most, value);
  };
  for (const Curve& curve : chart.curves) {
    for (const std::optional<double> value : curve.values) take(value.value_or(0));
    for (const auto& [low, high] : curve.ranges) {
      take(low);
      take(high);
    }
  }
  if (most <= 0) return {1, 2};
  std::vector<double> ticks;
  if (chart.is_logarithmic) {
    const double factor = std::exp2(std::max(std::ceil(std::log2(most / least) / 6), 1.0));
    ticks.push_back(std::exp2(std::floor(std::log2(least))));
    while (ticks.size() < 2 || ticks.back() < most) ticks.push_back(ticks.back() * factor);
    return ticks;
  }
  const double decade = std::pow(10, std::floor(std::log10(most / 6)));
  const double step = decade * (most <= 12 * decade ? 2 : most <= 30 * decade ? 5 : 10);
  while (ticks.empty() || ticks.back() < most * 0.9999)
    ticks.push_back(step * static_cast<double>(ticks.size()));
  return ticks;
}

class Drawing {
 public:
  explicit Drawing(const Chart& chart) : chart_(chart), ticks_(ticks_of(chart)) {}

  std::string text() && {
    svg_ = fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" role="img" aria-label="{}" )"
        R"(font-family="sans-serif" font-size="12" fill="#1b2230">)",
        chart_width, legend_top + legend_line * static_cast<double>(chart_.curves.size()),
        escaped(chart_.title));
    add_axes();
    for (size_t number = 0; number < chart_.curves.size(); ++number) add_curve(number);
    return svg_ + "</svg>";
  }

 private:
  double x_of(size_t size) const {
    const auto [least, most] = std::ranges::minmax(chart_.sizes);
    const double share =
        most.first > least.first
            ? std::log(chart_.sizes[size].first / least.first) / std::log(most.first / least.first)
            : 0.5;
    return plot_left + 12 + share * (plot_right - plot_left - 24);
  }
  double y_of(double value) const {
    const double share = chart_.is_logarithmic ? std::log(std::max(value / ticks_[0], 1.0)) /
                                                     std::log(ticks_.back() / ticks_[0])
                                               : value / ticks_.back();
    return plot_bottom - share * (plot_bottom - plot_top);
  }

  void add_text(double x, double y, const char* anchor, const std::string& text) {
    svg_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                        escaped(text));
  }
  void add_line(const std::string& path, const char* colour, const char* more = "") {
    svg_ += fmt::format(R"(<path d="{}" fill="none" stroke="{}" {}/>)", path, colour, more);
  }

  void add_axes() {
    for (const double tick : ticks_) {
      add_line(fmt::format("M{} {:.1f}H{}", plot_left, y_of(tick), plot_right), "#dde1e8");
      add_text(plot_left - 8, y_of(tick) + 4, "end", chart_.text_of(tick));
    }
    std::vector<double> labelled;
    for (size_t size = 0; size < chart_.sizes.size(); ++size) {
      const double x = x_of(size);
      add_line(fmt::format("M{:.1f} {}v5", x, plot_bottom), "#5c6677");
      const double room = 8.0 * static_cast<double>(chart_.sizes[size].second.size() + 1);
      if (std::ranges::any_of(labelled, [&](double other) { return std::abs(other - x) < room; }))
        continue;
      labelled.push_back(x);
      add_text(x, plot_bottom + 19, "middle", chart_.sizes[size].second);
    }
    add_text((plot_left + plot_right) / 2, plot_bottom + 36, "middle", chart_.axis);
  }

  void add_curve(size_t number) {
    const Curve& curve = chart_.curves[number];
    const auto [hue, shape] = curve_styles[number % curve_styles.size()];
    const char* colour = curve.is_ideal ? "#5c6677" : hue;
    const double legend = legend_top + legend_line * static_cast<double>(number);
    std::string line = fmt::format("M{} {}h28", plot_left - 40, legend), marks;
    const auto add_mark = [&, shape = shape](double x, double y, const std::string& tip) {
      marks += fmt::format(R"(<path d="M{:.1f} {:.1f}{}" fill="{}"><title>{}</title></path>)", x, y,
                           shape, colour, escaped(tip));
    };
    add_mark(plot_left - 26, legend, curve.name);
    for (size_t size = 0, drawn = 0; size < curve.values.size(); ++size) {
      const std::optional<double> value = curve.values[size];
      if (!value) continue;
      line += fmt::format("{}{:.1f} {:.1f}", drawn++ == 0 ? 'M' : 'L', x_of(size), y_of(*value));
      add_mark(x_of(size), y_of(*value), curve.name + ": " + chart_.text_of(*value));
    }
    for (size_t size = 0; const auto& [low, high] : curve.ranges) {
      if (low < high)
        add_line(fmt::format("M{:.1f} {:.1f}h10m-5 0V{:.1f}m-5 0h10", x_of(size) - 5, y_of(low),
                             y_of(high)),
                 colour);
      ++size;
    }
    add_line(line, colour, curve.is_ideal ? R"(stroke-dasharray="5 4")" : R"(stroke-width="2")");
    if (!curve.is_ideal) svg_ += marks;
    add_text(plot_left - 4, legend + 4, "start", shortened(curve.name));
  }

  const Chart& chart_;
  std::vector<double> ticks_;
  std::string svg_;
};

}  // namespace

std::string draw(const Chart& chart) { return Drawing(chart).text(); }

}  // namespace weft::html
