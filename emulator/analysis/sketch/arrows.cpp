#include "emulator/analysis/sketch/arrows.hpp"

namespace weft {
namespace {

constexpr size_t max_unreceived = 50'000;

}  // namespace

// The pass may end soon after the window, so one that arrives later is added where it starts.
void Arrows::note(const Transfer& transfer, bool ends, const Selection& window) {
  const Message& message = transfer.message;
  const int64_t sent = message.send.time,
                received = message.id != 0 ? std::max(message.receive.time, sent) : never;
  if (!has_all && received != never) return;
  const bool arrives = received != never && received <= window.to;
  if (message.is_paused || transfer.peer() == no_thread || ends != arrives ||
      transfer.side != (arrives ? Transfer::Side::receive : Transfer::Side::send) ||
      sent > window.to || received < window.from)
    return;
  kept.push_back(
      {sent, received, message.send.thread, message.receive.thread, message.bytes, message.tag});
  if (kept.size() > (has_all ? max_kept_ : 2 * max_unreceived)) limit(max_kept_);
}

void Arrows::limit(size_t max_kept) {
  max_kept_ = max_kept;
  has_all = has_all && kept.size() <= max_kept;
  if (!has_all) std::erase_if(kept, [](const Arrow& arrow) { return arrow.received != never; });
  std::ranges::sort(kept);
  if (has_all) return;
  kept.resize(std::min(kept.size(), max_unreceived));
  kept.shrink_to_fit();
}

void Arrows::merge(Arrows& more) {
  has_all = has_all && more.has_all;
  kept.insert(kept.end(), more.kept.begin(), more.kept.end());
  limit(max_kept_);
}

}  // namespace weft
