// The rules of what weft.h records.
#include "emulator/model/emulator.hpp"

namespace weft {

// Names are numbered in the order that they first appear.
int64_t Emulator::number_of_name(size_t channel) {
  const std::string_view name = event::text_after<event::RegionBegin>(merge_->event().payload());
  Numbering<std::string>& names = names_[channel];
  const size_t known = names.own_count();
  const uint32_t number =
      names.add(name.empty() ? "(unnamed)" : absl::string_view(name.data(), name.size()));
  if (number == known) system_.add_label(channel, number, names.own(number));
  return number;
}

void Emulator::apply_user_mark(Rule rule) {
  // An annotated task still runs in place, so it shows as a region.
  if (rule == Rule::RegionBegin || rule == Rule::TaskBegin)
    return begin(region_, number_of_name(region_));
  if (rule == Rule::Instant)
    return system_.set_counter(thread_, instant_, number_of_name(instant_));
  if (rule == Rule::RegionEnd || rule == Rule::TaskEnd) {
    const int64_t innermost = system_.value(thread_, region_);
    return innermost != 0 ? end(region_, innermost)
                          : complain(Anomaly::mismatched_exit, "ends a region while in none");
  }
  const Bytes bytes = merge_->event().payload();
  const auto channel = channel_of_value_.find(event::text_after<event::Value>(bytes));
  if (channel == channel_of_value_.end())
    return complain(Anomaly::too_many_values, "has a name beyond the limit on names of values");
  system_.set_counter(thread_, channel->second, load<int64_t>(bytes));
}

}  // namespace weft
