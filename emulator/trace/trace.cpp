#include "emulator/trace/trace.hpp"

#include <algorithm>
#include <numeric>

#include "emulator/files/limits.hpp"

namespace weft {
namespace {

// Sorts the items by the key of their index, and returns the new index of each old one.
template <class Item, class Key>
std::vector<uint32_t> sort_by(std::vector<Item>& items, Key key) {
  std::vector<uint32_t> order(items.size()), moved_to(items.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](auto a, auto b) { return key(a) < key(b); });
  std::vector<Item> sorted;
  for (const uint32_t old : order) {
    moved_to[old] = static_cast<uint32_t>(sorted.size());
    sorted.push_back(std::move(items[old]));
  }
  items = std::move(sorted);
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

bool Trace::has_mpi() const {
  return std::ranges::any_of(processes, [](const Process& process) { return process.rank >= 0; });
}

std::string Trace::process_name(size_t process) const {
  const Process& named = processes[process];
  if (named.rank < 0) return fmt::format("process {}", named.pid);
  return fmt::format("rank {}{}", named.rank,
                     named.job > 0 ? fmt::format(" of job {}", named.job) : "");
}

std::vector<uint32_t> Trace::threads_of(uint32_t process) const {
  const auto first = std::ranges::lower_bound(threads, process, {}, &Thread::process);
  const auto last = std::ranges::upper_bound(threads, process, {}, &Thread::process);
  std::vector<uint32_t> found(last - first);
  std::iota(found.begin(), found.end(), first - threads.begin());
  return found;
}

bool Trace::has_siblings(size_t thread) const {
  const uint32_t process = threads[thread].process;
  return (thread > 0 && threads[thread - 1].process == process) ||
         (thread + 1 < threads.size() && threads[thread + 1].process == process);
}

std::string Trace::thread_name(size_t thread) const {
  return process_name(threads[thread].process) +
         (has_siblings(thread) ? fmt::format(" thread {}", threads[thread].tid) : "");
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
      sort_by(looms, [&](size_t i) { return std::tie(first_place[i], looms[i].name); });
  for (Process& process : processes) process.loom = loom_index[process.loom];
  const auto process_index = sort_by(processes, [&](size_t i) {
    return std::tuple(processes[i].loom, place_of(processes[i]), processes[i].pid);
  });
  for (Thread& thread : threads) thread.process = process_index[thread.process];
  // Thread ids wrap around, so the first thread is not always the lowest. ovni goes by id alone.
  sort_by(threads, [&](size_t i) {
    const bool is_later = format == Format::weft && threads[i].tid != process_of(i).pid;
    return std::tuple(threads[i].process, is_later, threads[i].tid);
  });
}

void Trace::share_out(Workers& among) {
  workers = &among;
  std::vector<double> sizes(looms.size());
  for (size_t thread = 0; thread < threads.size(); ++thread)
    sizes[process_of(thread).loom] += static_cast<double>(threads[thread].stored_bytes + 1);
  // A loom goes to the worker in whose share its middle lies.
  const double share = std::reduce(sizes.begin(), sizes.end()) / among.count();
  std::vector<uint32_t> worker_of_loom;
  for (double before = 0; const double size : sizes) {
    const double middle = std::exchange(before, before + size) + size / 2;
    worker_of_loom.push_back(std::min(static_cast<uint32_t>(middle / share), among.count() - 1));
  }
  for (Process& process : processes) process.worker = worker_of_loom[process.loom];
  const auto own = [&](const auto& items, auto worker_of) {
    const auto first = std::ranges::lower_bound(items, among.index(), {}, worker_of),
               last = std::ranges::upper_bound(items, among.index(), {}, worker_of);
    return Range{static_cast<uint32_t>(first - items.begin()),
                 static_cast<uint32_t>(last - items.begin())};
  };
  own_processes = own(processes, &Process::worker);
  own_threads =
      own(threads, [&](const Thread& thread) { return processes[thread.process].worker; });
}

bool is_complete(const Trace& trace, const Anomalies& anomalies) {
  return std::ranges::all_of(
             trace.processes,
             [](const Process& process) { return process.ending == Ending::in_order; }) &&
         std::ranges::none_of(anomalies.kinds(), [](const Anomalies::Kind& kind) {
           return kind.name == "damaged file" || kind.name.starts_with("missing ");
         });
}

}  // namespace weft
