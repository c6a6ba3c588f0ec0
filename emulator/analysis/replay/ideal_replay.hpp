// The time that a run would take on an ideal network, found as its calls go by.
#pragma once

#include "emulator/analysis/replay/simulator.hpp"
#include "emulator/analysis/replay/translator.hpp"

namespace weft::replay {

class IdealReplay : public Translator {
 public:
  IdealReplay(const mpi::Run& run, const Share& share, const Outline& outline)
      : Translator(run, outline,
                   {[this](ActorId actor, const Op& op) { simulator_.feed(actor, op); }}),
        bounds_(outline.bounds),
        simulator_(run, share, Machine{}) {}

  void settle(Workers& workers) override { simulator_.exchange(workers); }
  void finish(Workers& workers) override {
    Translator::finish(workers);
    settle(workers);
    if (!workers.any(simulator_.is_stuck()))
      elapsed = workers.most(simulator_.end()) - bounds_.begin();
  }

  std::optional<int64_t> elapsed;

 private:
  const Bounds& bounds_;
  Simulator simulator_;
};

}  // namespace weft::replay
