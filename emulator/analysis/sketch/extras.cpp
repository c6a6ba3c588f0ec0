#include "emulator/analysis/sketch/extras.hpp"

namespace weft {

void Extras::thin(OfCode& code) const {
  if (code.kept.size() <= max_of_one_) return;
  const auto last = code.kept.begin() + static_cast<ptrdiff_t>(max_of_one_);
  std::ranges::nth_element(code.kept, last, {}, [](const Instance& own) {
    return std::tuple(-own.length, own.begin, own.thread, own.number);
  });
  code.shortest = last->length;
  code.kept.erase(last, code.kept.end());
}

void Extras::keep(OfCode& code, const Instance& instance) {
  code.kept.push_back(instance);
  due_ += code.count <= max_of_one_ ? 1 : 0;
  if (code.kept.size() > 2 * max_of_one_) thin(code);
  if (due_ > max_kept_ && max_of_one_ > 1) limit(max_kept_);
}

void Extras::limit(size_t max_kept) {
  max_kept_ = max_kept;
  for (;; max_of_one_ /= 2) {
    due_ = 0;
    for (const std::vector<OfCode>& of_kind : codes) {
      for (const OfCode& code : of_kind) due_ += std::min(code.count, max_of_one_);
    }
    if (due_ <= max_kept_ || max_of_one_ <= 1) break;
  }
  for (std::vector<OfCode>& of_kind : codes) {
    for (OfCode& code : of_kind) thin(code);
  }
}

void Extras::merge(Extras& more) {
  max_of_one_ = std::min(max_of_one_, more.max_of_one_);
  for (size_t kind = 0; kind < kinds; ++kind) {
    for (size_t id = 0; const OfCode& theirs : more.codes[kind]) {
      OfCode& code = grown(codes[kind], id++);
      code.count += theirs.count;
      code.kept.insert(code.kept.end(), theirs.kept.begin(), theirs.kept.end());
    }
  }
  limit(max_kept_);
}

}  // namespace weft
