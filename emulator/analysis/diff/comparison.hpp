// What changed between two runs.
#pragma once

#include <span>

#include "emulator/analysis/report/report.hpp"

namespace weft {

template <class T>
struct Both {
  T base{}, changed{};
  T delta() const { return changed - base; }
};

template <class T>
void visit_keys(const Both<T>* /*record*/, auto take) {
  take(AnswerKey{"base"}, &Both<T>::base);
  take(AnswerKey{"new"}, &Both<T>::changed);
}

#define WEFT_ANSWER "emulator/analysis/diff/comparison.def"
#include "emulator/text/declare_answer.inc"

// The run whose time is nearest to the mean. The details come from it.
size_t typical_run(std::span<const int64_t> elapsed);

// A regression is a change above both the threshold and the noise.
Comparison compare(const Both<const Report*>& typical, Both<std::vector<int64_t>> runs,
                   double threshold);

}  // namespace weft
