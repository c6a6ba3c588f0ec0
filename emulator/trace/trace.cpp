#include "emulator/trace/trace.hpp"

#include <algorithm>

#include "emulator/files/limits.hpp"

namespace weft {
namespace {

// Sorts the items by the key of their id, and returns the new id of each old one.
template <class Id, class Items>
std::vector<Id> sort_by(Items& items, auto key) {
  std::vector<Id> order, moved_to(items.size());
  while (order.size() < items.size()) order.push_back(static_cast<Id>(order.size()));
  std::stable_sort(order.begin(), order.end(), [&](Id a, Id b) { return key(a) < key(b); });
  Items old = items;
  for (uint32_t place = 0; place < order.size(); ++place) {
    moved_to[order[place]] = Id{place};
    items[Id{place}] = std::move(old[order[place]]);
  }
  return moved_to;
}

}  // namespace

std::map<int32_t, int32_t> Trace::job_sizes() const {
  std::map<int32_t, int32_t> sizes;
  int64_t all = 0;
  for (const Process& process : processes) {
    if (process.rank < 0) continue;
    int32_t& size = sizes[process.job];
    const auto claimed = std::max<int64_t>({size, process.ranks, process.rank + int64_t{1}});
    if ((all += claimed - size) > limit::ranks)
      throw Refusal("{} claims more than {} ranks", folder.string(), limit::ranks);
    size = static_cast<int32_t>(claimed);
  }
  if (all - std::ssize(processes) > limit::untraced_ranks)
    throw Refusal("{} claims {} ranks, and lacks more than {} of them", folder.string(), all,
                  limit::untraced_ranks);
  return sizes;
}

std::unique_ptr<StreamReader> Trace::open(ThreadId thread, ReadOptions options,
                                          Anomalies& anomalies) const {
  options.start = process_of(thread).start;
  options.defines_until = process_of(thread).defines_until;
  return threads[thread].open(options, anomalies);
}

bool Trace::starts_late() const {
  return std::ranges::any_of(
      processes, [](const Process& process) { return process.start != from_the_start; });
}

bool Trace::is_running() const {
  return std::ranges::count(processes, std::optional(true), &Process::was_running) > 0;
}

bool Trace::has_ended_in_order() const {
  return std::ranges::all_of(processes, [](const Process& process) {
    return process.ending == Ending::in_order || process.ending == Ending::unrecorded;
  });
}

bool Trace::has_mpi() const {
  return std::ranges::any_of(processes, [](const Process& process) { return process.rank >= 0; });
}

std::string Trace::process_name(ProcessId process) const {
  const Process& named = processes[process];
  if (named.rank < 0) return fmt::format("process {}", named.pid);
  return fmt::format("rank {}{}", named.rank,
                     named.job > 0 ? fmt::format(" of job {}", named.job) : "");
}

Range<ThreadId> Trace::threads_of(ProcessId process) const {
  const auto first = std::ranges::lower_bound(threads, process, {}, &Thread::process),
             last = std::ranges::upper_bound(threads, process, {}, &Thread::process);
  return {static_cast<ThreadId>(first - threads.begin()),
          static_cast<ThreadId>(last - threads.begin())};
}

std::string Trace::thread_name(ThreadId thread) const {
  return process_name(threads[thread].process) +
         (threads_of(owner_of(thread)).size() > 1 ? fmt::format(" thread {}", threads[thread].tid)
                                                  : "");
}

void Trace::arrange() {
  using Place = std::pair<int32_t, int32_t>;
  constexpr Place nowhere = {INT32_MAX, INT32_MAX};
  const auto place_of = [&](const Process& process) {
    return process.rank < 0 ? nowhere : Place{process.job, process.rank};
  };
  std::vector<Place> first_place(looms.size(), nowhere);
  for (const Process& process : processes) {
    first_place[process.loom] = std::min(first_place[process.loom], place_of(process));
  }
  if (std::ranges::count(first_place, nowhere) > 0) std::ranges::fill(first_place, nowhere);

  const auto loom_index =
      sort_by<uint32_t>(looms, [&](size_t i) { return std::tie(first_place[i], looms[i].name); });
  for (Process& process : processes) process.loom = loom_index[process.loom];
  const auto process_index = sort_by<ProcessId>(processes, [&](ProcessId i) {
    return std::tuple(processes[i].loom, place_of(processes[i]), processes[i].pid);
  });
  for (Thread& thread : threads) thread.process = process_index[thread.process];
  // Thread ids wrap around, so the first thread is not always the lowest. ovni goes by id alone.
  sort_by<ThreadId>(threads, [&](ThreadId i) {
    const bool is_later = format == Format::weft && threads[i].tid != process_of(i).pid;
    return std::tuple(threads[i].process, is_later, threads[i].tid);
  });
}

bool is_complete(const Trace& trace, const Anomalies& anomalies) {
  return std::ranges::all_of(
             trace.processes,
             [](const Process& process) { return process.ending == Ending::in_order; }) &&
         !anomalies.has_loss();
}

}  // namespace weft
