#include "emulator/sites/sites.hpp"

namespace weft {
namespace {

// Recursion can give each sample a path of its own.
constexpr size_t max_frames_defined = 100'000;

template <class Value>
Value take_front(Bytes& bytes) {
  const auto value = weft::load<Value>(bytes);
  bytes = bytes.subspan(std::min(sizeof value, bytes.size()));
  return value;
}

std::shared_ptr<const Site> innermost_of(const std::shared_ptr<const Site>& site, int32_t count) {
  if (site == nullptr || count == 0) return nullptr;
  auto copy = std::make_shared<Site>(*site);
  copy->caller = innermost_of(site->caller, count - 1);
  return copy;
}

}  // namespace

Sites::Sites(const Trace& trace, const Modules& modules, Anomalies& anomalies)
    : trace_(trace),
      anomalies_(anomalies),
      frames_(trace, modules, anomalies),
      ids_(modules.size()),
      threads_(trace.threads.size()) {}

void Sites::load(ProcessId process, const Module& module) {
  frames_.load(process, module);
  absl::erase_if(ids_[process], [&](const auto& entry) {
    return entry.first >= module.begin && entry.first <= module.end;
  });
}

void Sites::remark_on_limit(ThreadId thread) {
  if (!at_limit_.insert(thread).second) return;
  anomalies_.add(Anomaly::many_paths,
                 fmt::format("{} has too many call paths, so its later ones show only their "
                             "innermost frame; WEFT_STACK_DEPTH shortens those of calls",
                             trace_.thread_name(thread)));
}

FrameId Sites::frame_of(ThreadId thread, uint32_t number) const {
  const InThread& own = threads_[thread];
  return number < own.frames.size() ? own.frames[number].frame : no_frame;
}

void Sites::define(ThreadId thread, Rule rule, Bytes payload) {
  const ProcessId process = trace_.owner_of(thread);
  if (rule == Rule::PythonFunction) return frames_.define_python(process, payload);
  const auto first = take_front<event::Frames>(payload);
  InThread& own = threads_[thread];
  FrameId caller = frame_of(thread, first.caller);
  for (size_t number = first.first; !payload.empty() && number < format::max_frames; ++number) {
    if (++own.frames_defined > max_frames_defined) {
      remark_on_limit(thread);
      caller = no_frame;
    }
    caller = frames_.add(process, caller, take_front<uint64_t>(payload));
    grown(own.frames, number) = {caller};
  }
}

void Sites::resolve_call(ThreadId thread, Numbered& frame, mpi::Function function) {
  absl::flat_hash_set<FrameId>& paths = threads_[thread].call_paths;
  if (paths.size() < max_call_paths) paths.insert(frame.frame);
  const bool is_whole = paths.contains(frame.frame);
  if (!is_whole) remark_on_limit(thread);
  const FrameId used = is_whole ? frame.frame : frames_.without_callers(frame.frame);
  const auto [found, is_new] = of_calls_.try_emplace({used, function});
  if (is_new) {
    const auto site = frames_.site_of_call(used, std::string(mpi::spec_of(function).name()));
    found->second =
        number_of(trace_.stack_depth > 0 ? innermost_of(site, trace_.stack_depth) : site);
  }
  frame.site = found->second;
  frame.function = function;
}

SiteId Sites::find_file_call(ThreadId thread, uint64_t site) {
  if ((site & format::path_bit) == 0) return find(trace_.owner_of(thread), site);
  const FrameId frame = frame_of(thread, static_cast<uint32_t>(site));
  const auto [found, is_new] = of_file_calls_.try_emplace(frame);
  if (is_new) found->second = number_of(frames_.site_of_file_call(frame));
  return found->second;
}

StackId Sites::find_sample(ThreadId thread, const event::Sample& sample) {
  if (!trace_.named_sites.empty()) {
    const auto site = frames_.site_at(trace_.owner_of(thread), sample.address, false);
    return site != nullptr ? stacks.add(*site) : no_stack;
  }
  const FrameId frame =
      frames_.add(trace_.owner_of(thread), frame_of(thread, sample.caller), sample.address);
  const auto [found, is_new] = of_samples_.try_emplace(frame, no_stack);
  if (!is_new) return found->second;
  if (const auto site = frames_.site_of_sample(frame)) found->second = stacks.add(*site);
  return found->second;
}

}  // namespace weft
