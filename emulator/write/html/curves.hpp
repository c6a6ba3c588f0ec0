// Draws curves over the sizes of a study, as SVG that needs nothing of its page.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace weft::html {

struct Curve {
  std::string name;
  std::vector<std::optional<double>> values;      // By size.
  std::vector<std::pair<double, double>> ranges;  // Likewise, or none.
  bool is_ideal = false;
};

struct Chart {
  std::string title, axis;
  std::vector<std::pair<double, std::string>> sizes;  // Their threads, and their labels.
  std::function<std::string(double)> text_of;
  bool is_logarithmic = false;  // The axis of the sizes always is.
  std::vector<Curve> curves;
};

std::string draw(const Chart& chart);

}  // namespace weft::html
