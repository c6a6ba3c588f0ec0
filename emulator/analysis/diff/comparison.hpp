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

// A limit on how much worse a figure of the report may become.
struct FigureGate {
  std::string figure;
  double threshold = 0;
};

// What a comparison needs of every run, and not only of the typical ones.
struct RunFigures {
  RunFigures(const Report& report, std::span<const FigureGate> gates);

  RunIdentity run;
  int64_t elapsed = 0;
  Steps steps;                // Without its lists of outliers and kinds.
  std::vector<double> gated;  // By gate.
};

// Why the elapsed time is not that of the program's whole work, or empty.
std::string obstacle_of(const Report& report);

// The run whose time is nearest to the mean. The details come from it.
size_t typical_run(std::span<const int64_t> elapsed);

// `threshold` is the elapsed time's.
Comparison compare(const Both<const Report*>& typical, const Both<std::vector<RunFigures>>& runs,
                   double threshold, std::span<const FigureGate> gates = {});

}  // namespace weft
