#include "emulator/analysis/picture/arrows.hpp"

namespace weft {

// The pass may end soon after the window, so one that arrives later is added where it starts.
void ArrowCollector::note(const Transfer& transfer, bool ends) {
  const Message& message = transfer.message;
  const int64_t sent = message.send.time,
                received = message.id != 0 ? std::max(message.receive.time, sent) : never;
  const bool arrives = received <= canvas_.end;
  if (message.is_paused || transfer.peer() == no_thread || ends != arrives ||
      transfer.side != (arrives ? Transfer::Side::receive : Transfer::Side::send) ||
      sent > canvas_.end || received < canvas_.begin || (!has_all_ && received != never))
    return;
  const auto place_of = [&](ThreadId thread) {
    return canvas_.rows[thread] >= 0 ? canvas_.rows[thread] : -1 - trace_.rank_of(thread);
  };
  const Arrow arrow{
      sent,          received,   place_of(message.send.thread), place_of(message.receive.thread),
      message.bytes, message.tag};
  if (arrow.sender < 0 && arrow.receiver < 0) return;
  if (has_all_ && arrows_.size() >= max_arrows_) {
    has_all_ = false;
    std::erase_if(arrows_, [](const Arrow& own) { return own.received != never; });
  }
  constexpr size_t max_unreceived = 50'000;
  if (has_all_ || (received == never && arrows_.size() < max_unreceived)) arrows_.push_back(arrow);
}

void ArrowCollector::finish(PictureData& picture) {
  picture.has_all_arrows = has_all_;
  std::ranges::sort(arrows_);
  PictureArrows& all = picture.arrows;
  for (int64_t last = canvas_.begin; const Arrow& arrow : arrows_) {
    all.steps.push_back(arrow.sent - std::exchange(last, arrow.sent));
    all.lengths.push_back(arrow.received != never ? arrow.received - arrow.sent : -1);
    all.senders.push_back(arrow.sender);
    all.hops.push_back(arrow.receiver - arrow.sender);
    all.bytes.push_back(arrow.bytes);
    all.tags.push_back(arrow.tag);
  }
}

}  // namespace weft
