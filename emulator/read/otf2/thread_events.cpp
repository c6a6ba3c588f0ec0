#include "emulator/read/otf2/thread_events.hpp"

#include <algorithm>

namespace weft::otf2 {

void ThreadEvents::leave_out(std::string_view what) {
  if (!what.empty()) ++import_.left_out[std::string(what)];
}

void ThreadEvents::add_site(int64_t time, uint64_t site, uint64_t object) {
  thread_.add(time, event::OpenmpSite{site, object});
}

// The metrics of one instant come one by one. A flush is written before the event that caused it.
void ThreadEvents::catch_up(const Record& record) {
  if (counted_at_ && (record.kind != Record::Kind::metric || record.time > *counted_at_)) {
    thread_.add_counts(std::exchange(counted_at_, std::nullopt).value(), counts_);
    std::ranges::fill(counts_, 0);
  }
  if (!flush_ || record.time < flush_->second) return;
  const auto [begin, end] = std::exchange(flush_, std::nullopt).value();
  if (!calls_.empty()) return;
  thread_.add(begin, format::flush_begin);
  thread_.add(end, format::flush_end);
}

void ThreadEvents::take(const Record& record) {
  using Kind = Record::Kind;
  catch_up(record);
  switch (record.kind) {
    case Kind::enter:
      return enter(record);
    case Kind::leave:
      return leave(record);
    case Kind::metric:
      return take_metric(record);
    case Kind::sample:
      return take_sample(record);
    case Kind::acquires_lock:
    case Kind::releases_lock:
      return take_lock(record);
    case Kind::fork:
      forked_at_ = record.time;
      return;
    case Kind::join:
      if (calls_.empty()) thread_.add(record.time, code_of("PCF"));
      return;
    case Kind::flush:
      flush_.emplace(record.time, record.amount);
      return;
    case Kind::recording:
      if (calls_.empty()) thread_.add(record.time, event::Recording{record.amount != 0 ? 1 : 0});
      return;
    case Kind::program:
      return;
    case Kind::other:
      return leave_out(record.text);
    default:
      return add_fact(record);
  }
}

// Outside a call, it is that of one which was filtered out.
void ThreadEvents::add_fact(const Record& record) {
  if (!calls_.empty()) return facts_.add(record, calls_.back());
  ImportedCall hidden{.function = mpi::Function::MPI_Unlisted_,
                      .entry = record.time,
                      .exit = record.time,
                      .is_hidden = true};
  if (record.kind == Record::Kind::collective && record.request == 0)
    hidden.function = function_named("MPI_" + std::string(record.text));
  if (hidden.function == mpi::Function::none) return;
  facts_.add(record, hidden);
  CallFacts::complete(hidden);
  thread_.add_call(hidden);
}

// Without a path of its own, a call has that of the functions which the thread is in.
uint64_t ThreadEvents::site_of(const Record& record) {
  SiteNames& names = import_.names;
  if (record.context != undefined) return names.of_context(record.context);
  auto frame = std::find_if(frames_.rbegin(), frames_.rend(), [](const Frame& own) {
                 return own.site.has_value();
               }).base();
  for (; frame != frames_.end(); ++frame) {
    const uint64_t caller = frame != frames_.begin() ? frame[-1].site.value() : 0;
    frame->site = frame->role == Region::Role::function
                      ? names.in_function(frame->id, undefined, caller)
                      : caller;
  }
  const uint64_t site = frames_.empty() ? 0 : frames_.back().site.value();
  if (record.place == undefined) return site;
  const auto function =
      std::ranges::find(frames_.rbegin(), frames_.rend(), Region::Role::function, &Frame::role);
  return names.in_function(function != frames_.rend() ? function->id : undefined, record.place,
                           site != 0 ? names.sites[site - 1].caller : 0);
}

void ThreadEvents::enter(const Record& record) {
  constexpr size_t deepest_call = 64;
  static const Region unknown;
  const auto found = import_.definitions.regions.find(record.subject);
  const Region& region = found != import_.definitions.regions.end() ? found->second : unknown;
  Frame frame{record.subject, region.role, record.time};
  if (&region == &unknown) leave_out("regions without a definition");
  if (region.role == Region::Role::mpi && calls_.size() < deepest_call) {
    calls_.push_back({region.function, site_of(record), record.time});
  } else if (!calls_.empty()) {
    frame.role = Region::Role::unseen;
    leave_out("regions inside MPI calls");
  } else if (region.role == Region::Role::plain || region.role == Region::Role::function) {
    thread_.add(record.time, event::RegionBegin{}, region.name);
    frame.ending = "wR]";
  } else if (region.role != Region::Role::unseen) {
    enter_construct(record, frame);
  }
  frames_.push_back(frame);
}

// As weft's own hooks record them. A thread's part in a region ends at the region's last barrier.
void ThreadEvents::enter_construct(const Record& record, Frame& frame) {
  using enum Region::Role;
  import_.trace.models.insert(ModelId::openmp);
  const uint64_t site = import_.names.of_construct(record.subject);
  const auto begin = [&](const char* first, const char* last) {
    thread_.add(record.time, code_of(first));
    frame.ending = last;
  };
  if (frame.role == parallel) {
    if (const auto time = std::exchange(forked_at_, std::nullopt)) {
      add_site(*time, site);
      thread_.add(*time, code_of("PCf"));
    }
    begin("PMu", "PMU");
  } else if (frame.role == implicit_barrier && !frames_.empty() &&
             frames_.back().role == parallel && frames_.back().ending != nullptr) {
    thread_.add(record.time, code_of(std::exchange(frames_.back().ending, nullptr)));
    begin("PBj", "PBJ");
  } else if (frame.role == barrier || frame.role == implicit_barrier) {
    add_site(record.time, site);
    begin("PBb", "PBB");
  } else if (frame.role == taskwait) {
    add_site(record.time, site);
    begin("PTt", "PTT");
  } else if (frame.role == task) {
    begin("PT[", "PT]");
  }
}

// The wait for a lock begins with the region that takes it.
void ThreadEvents::take_lock(const Record& record) {
  if (!calls_.empty() || frames_.empty() || frames_.back().role == Region::Role::unseen) return;
  const uint64_t lock = uint64_t{record.subject} + 1;
  if (record.kind == Record::Kind::releases_lock) {
    if (sections_.erase(record.subject) > 0) return thread_.add(record.time, code_of("PI]"));
    return thread_.add(record.time, event::LockReleased{lock, 0});
  }
  const Frame& frame = frames_.back();
  if (frame.role != Region::Role::critical && frame.role != Region::Role::runtime_call)
    return thread_.add(record.time, event::LockTaken{lock, 0});
  add_site(frame.entry, import_.names.of_construct(frame.id), lock);
  if (frame.role == Region::Role::runtime_call) {
    thread_.add(frame.entry, event::LockWait{lock, 0});
    return thread_.add(record.time, event::LockTaken{lock, 0});
  }
  sections_.insert(record.subject);
  thread_.add(frame.entry, code_of("PIa"));
  thread_.add(record.time, code_of("PIA"));
  thread_.add(record.time, code_of("PI["));
}

// The regions of a task that moves to another thread do not nest.
void ThreadEvents::leave(const Record& record) {
  constexpr ptrdiff_t farthest = 512;
  const auto last = frames_.rbegin() + std::min(std::ssize(frames_), farthest);
  const auto frame = std::ranges::find(frames_.rbegin(), last, record.subject, &Frame::id);
  if (frame == last) return leave_out("exits from regions that the thread is not in");
  for (auto count = frame - frames_.rbegin() + 1; count > 0; --count) leave_innermost(record.time);
}

void ThreadEvents::leave_innermost(int64_t time) {
  const Frame frame = frames_.back();
  frames_.pop_back();
  if (frame.ending != nullptr && time != INT64_MAX) thread_.add(time, code_of(frame.ending));
  if (frame.role != Region::Role::mpi) return;
  ImportedCall call = std::move(calls_.back());
  calls_.pop_back();
  call.exit = time;
  CallFacts::complete(call);
  if (calls_.empty()) return thread_.add_call(call);
  calls_.back().inner.push_back(std::move(call));
}

// A counter's reading covers the time before it. Those in MPI are not kept.
void ThreadEvents::take_metric(const Record& record) {
  if (const auto counter = import_.counters.find(record.subject);
      counter != import_.counters.end()) {
    const int64_t count = record.amount - std::exchange(totals_[counter->second], record.amount);
    if (!calls_.empty()) return;
    counts_[counter->second] += std::max<int64_t>(count, 0);
    counted_at_ = record.time;
    return;
  }
  const auto metric = import_.definitions.metrics.find(record.subject);
  if (metric == import_.definitions.metrics.end()) return leave_out("metrics without a definition");
  if (metric->second.kind != Metric::Kind::value || !calls_.empty())
    return leave_out("readings of " + metric->second.name);
  import_.trace.values.insert(metric->second.name);
  thread_.add(record.time, event::Value{record.amount}, metric->second.name);
}

// One that a counter has triggered stands for the time since the last.
void ThreadEvents::take_sample(const Record& record) {
  constexpr int64_t longest = int64_t{1000} * UINT32_MAX;
  const int64_t since = record.time - std::exchange(sampled_at_, record.time).value_or(record.time);
  const int64_t time = std::min(record.amount > 0 ? record.amount : since, longest);
  if (!calls_.empty() || time < 1000) return;
  ++import_.samples;
  import_.sampled_time += time;
  thread_.add(record.time, event::Sample{static_cast<uint32_t>(time / 1000), 0,
                                         import_.names.of_context(record.context)});
}

void ThreadEvents::finish() {
  catch_up({.kind = Record::Kind::other, .time = INT64_MAX});
  while (!frames_.empty()) leave_innermost(INT64_MAX);
}

}  // namespace weft::otf2
