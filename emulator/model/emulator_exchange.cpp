// The emulator's part that joins what the looms, and so the workers, have in common.
#include "emulator/model/emulator.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {

void Emulator::end_round(const Frontier& frontier, Workers& workers) {
  for (Breakdown& breakdown : breakdowns_) breakdown.end_round(frontier, workers);
}

void Emulator::gather_labels(Workers& workers) {
  for (const TaskModel& model : task_models_) {
    const size_t channel = model.type;
    gather(workers, Workers::To::first, system_.channels()[channel].labels,
           [&](uint32_t /*worker*/, const auto& labels) {
             for (const auto& [value, label] : labels) {
               if (const std::string& known = task_labels_.try_emplace(value, label).first->second;
                   known != label && value >= first_task_type)
                 throw Refusal(
                     "the task types \"{}\" and \"{}\" get one number on different workers; "
                     "convert without --distributed",
                     known, label);
               system_.add_label(channel, value, label);
             }
           });
  }
  for (Breakdown& breakdown : breakdowns_) breakdown.take_labels();
  gather(workers, Workers::To::first, std::exchange(burst_gaps_, {}),
         [&](uint32_t /*worker*/, const auto& gaps) {
           for (const auto& [gap, times] : gaps) burst_gaps_[gap] += times;
         });
}

}  // namespace weft
