// The rules of what weft.h records.
#include "emulator/model/emulator.hpp"
#include "emulator/text/text.hpp"

namespace weft {

void Emulator::apply_user_mark(Rule rule) {
  const Bytes bytes = merge_->event().payload();
  const std::string_view name = or_unnamed(event::text_after<event::RegionBegin>(bytes));
  // An annotated task still runs in place, so it shows as a region.
  if (rule == Rule::RegionBegin || rule == Rule::TaskBegin)
    return begin(region_, options_.names.regions[name]);
  if (rule == Rule::Instant)
    return system_.set_counter(thread_, instant_, options_.names.instants[name]);
  if (rule == Rule::RegionEnd || rule == Rule::TaskEnd) {
    const int64_t innermost = system_.value(thread_, region_);
    return innermost != 0 ? end(region_, innermost)
                          : complain(Anomaly::mismatched_exit, "ends a region while in none");
  }
  const auto channel = channel_of_value_.find(event::text_after<event::Value>(bytes));
  if (channel == channel_of_value_.end())
    return complain(Anomaly::too_many_values, "has a name beyond the limit on names of values");
  system_.set_counter(thread_, channel->second, load<int64_t>(bytes));
}

}  // namespace weft
