// What a thread does from one time to another, in the terms that analyses share.
#pragma once

#include "emulator/timeline/steps.hpp"

namespace weft {

// A function's call from one site. Without a function it is the start or the end of a thread.
struct Point {
  mpi::Function function = mpi::Function::none;
  SiteId site = 0;
  uint64_t key() const { return uint64_t{site} << 16 | static_cast<uint16_t>(function); }
  bool operator==(const Point&) const = default;
};

// A stretch of code: a call, or what runs between two calls, in its innermost user region.
struct Activity {
  enum class Kind : uint8_t { compute, call, paused };
  Kind kind = Kind::compute;
  Point from, to;  // A call has only `to`.
  uint32_t region = 0;
  bool operator==(const Activity&) const = default;
  template <class State>
  friend State AbslHashValue(State state, const Activity& a) {
    return State::combine(std::move(state), a.from.key() << 2 | static_cast<uint8_t>(a.kind),
                          a.to.key() ^ uint64_t{a.region} << 44);
  }
};
using ActivityId = uint32_t;

struct Activities {
  Numbering<Activity> numbers;

  ActivityId find(const Activity& activity) { return numbers.add(activity); }  // This worker's own.
  const Activity& operator[](ActivityId common) const { return numbers.all()[common]; }
  size_t size() const { return numbers.all().size(); }
};

// XMPI's three, and the time of a pause.
enum class State : uint8_t { running, overhead, blocked, unrecorded };

struct Span {
  uint32_t thread;
  ActivityId activity;
  int64_t begin, end;
  State state;
  uint32_t partner = Step::no_thread;  // Whom it is blocked on, where that is known.
};

// Key in JSON, then title.
#define WEFT_WAIT_KINDS(ROW)              \
  ROW(late_sender, "late sender")         \
  ROW(late_receiver, "late receiver")     \
  ROW(wait_at_barrier, "wait at barrier") \
  ROW(wait_at_nxn, "wait at N x N")       \
  ROW(late_broadcast, "late broadcast")   \
  ROW(early_reduce, "early reduce")       \
  ROW(early_scan, "early scan")           \
  ROW(late_member, "late member")

#define WEFT_ROW(name, title) name,
enum class WaitKind : uint8_t { WEFT_WAIT_KINDS(WEFT_ROW) };
#undef WEFT_ROW
struct WaitKindSpec {
  std::string_view name, title;
};
#define WEFT_ROW(name, title) WaitKindSpec{#name, title},
inline constexpr std::array wait_kinds = {WEFT_WAIT_KINDS(WEFT_ROW)};
#undef WEFT_ROW

// It ends when the partner enters the call that it was waited for.
struct Wait {
  WaitKind kind{};
  uint32_t partner = Step::no_thread;
  int64_t end = 0;
  int64_t in_step_since = 0;  // When the two were last known to be level.

  bool is_for_all() const {
    return kind == WaitKind::wait_at_barrier || kind == WaitKind::wait_at_nxn;
  }
};

}  // namespace weft
