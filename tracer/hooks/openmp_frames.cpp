#include "tracer/hooks/openmp_frames.hpp"

#include <unwind.h>

#include <cstdio>
#include <map>
#include <mutex>

#include "tracer/format/pages.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/own_code.hpp"
#include "tracer/record/perf.hpp"
#include "tracer/record/process_state.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/undisturbed.hpp"

namespace weft::ompt {
namespace {

struct Labels {
  std::atomic<bool> is_announced;
  std::mutex mutex;
  std::map<std::pair<const char*, const void*>, uint32_t> numbers;
};

constinit pthread_key_t frames_key{};
constinit std::pair<uint64_t, uint64_t> runtime_code;  // Empty if it is part of the executable.
constinit thread_local Frames* own_frames = nullptr;

void pop(Frames& open) { record_end(open.items[--open.count]); }

}  // namespace

void prepare_frames(const void* runtime) {
  pthread_key_create(&frames_key, [](void* /*frames*/) {
    end_all();
    record::unmap_pages(own_frames);
  });
  runtime_code = record::library_at(reinterpret_cast<uint64_t>(runtime));
}

Frames* frames() {
  if (record::state() != record::State::recording) return nullptr;
  if (own_frames != nullptr && own_frames->generation == record::generation) return own_frames;
  const record::Undisturbed undisturbed;
  if (!record::of_this_process<Labels>().is_announced.exchange(true))
    record::describe({{format::attribute::ovni, R"({"ovni":{"require":{"openmp":"1.2.1"}}})"}});
  record::unmap_pages(own_frames);
  own_frames = record::map_pages<Frames>();
  if (own_frames != nullptr) own_frames->generation = record::generation;
  pthread_setspecific(frames_key, own_frames);
  return own_frames;
}

uint32_t label_of(const char* kind, const void* code) {
  auto& recent = own_frames->recent_labels;
  auto& [recent_kind, recent_code, label] =
      recent[reinterpret_cast<uint64_t>(code) / 4 % std::size(recent)];
  if (recent_kind == kind && recent_code == code) return label;

  const record::Undisturbed undisturbed;
  record::define_module_at(reinterpret_cast<uint64_t>(code));
  Labels& labels = record::of_this_process<Labels>();
  const std::lock_guard lock(labels.mutex);
  const auto [found, is_new] = labels.numbers.try_emplace({kind, code}, labels.numbers.size() + 1);
  if (is_new) {
    char text[64];
    std::snprintf(text, sizeof text, "%s%s%lx", kind, format::site_in_label.data(),
                  reinterpret_cast<uint64_t>(code));
    record::append(event::OpenmpType{found->second}, text);
  }
  recent_kind = kind;
  recent_code = code;
  return label = found->second;
}

bool is_in_runtime(const void* code) {
  const auto address = reinterpret_cast<uint64_t>(code);
  return address >= runtime_code.first && address < runtime_code.second;
}

const void* programs_site(const void* code) {
  if (!is_in_runtime(code)) return code;
  const record::Undisturbed undisturbed;
  const auto visit = [](_Unwind_Context* frame, void* found) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
    const auto* site = reinterpret_cast<const void*>(_Unwind_GetIP(frame));
    if (is_in_runtime(site) || record::is_tracers(site)) return _URC_NO_REASON;
    *static_cast<const void**>(found) = site;
    return _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(visit, &code);
  return code;
}

void record_site(const void* code, uint64_t object, uint64_t clock) {
  if (is_in_runtime(code)) code = nullptr;
  auto& sites = own_frames->recent_sites;
  if (code != nullptr &&
      std::exchange(sites[reinterpret_cast<uint64_t>(code) / 4 % std::size(sites)], code) != code) {
    const record::Undisturbed undisturbed;
    record::define_module_at(reinterpret_cast<uint64_t>(code));
  }
  if (code != nullptr || object != 0)
    record::append(event::OpenmpSite{reinterpret_cast<uint64_t>(code), object}, {}, clock);
}

void record_end(Frame& frame) {
  if (std::exchange(frame.has_ended, true)) return;
  const uint64_t clock = record::split_burst();
  if (frame.task != 0) record::append(event::OpenmpEnd{frame.task}, {}, clock);
  if (frame.label != 0) record::append(event::OpenmpWorkEnd{frame.label}, {}, clock);
  record::append(frame.span->end, {}, {}, clock);
}

void end_work(Frames& open) {
  if (open.count > 0 && open.items[open.count - 1].span->is_work) pop(open);
}

void begin(const Span& what, uint32_t label, uint32_t task_id, const void* code) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (open->count == Frames::deepest) {
    ++open->too_deep;
    return;
  }
  if (what.is_work || &what == &barrier) end_work(*open);
  open->items[open->count++] = {&what, label, task_id, code, false};
  const uint64_t clock = record::split_burst();
  record::append(what.begin, {}, {}, clock);
  if (label != 0) record::append(event::OpenmpWorkBegin{label}, {}, clock);
  if (task_id != 0) record::append(event::OpenmpExecute{task_id}, {}, clock);
}

void end(const Span& what) {
  Frames* open = frames();
  if (open == nullptr) return;
  if (open->too_deep > 0) {
    --open->too_deep;
    return;
  }
  for (size_t depth = open->count; depth-- > 0;) {
    const Span* found = open->items[depth].span;
    if (found == &what || (found->is_work && what.is_work)) {
      while (open->count > depth) pop(*open);
      return;
    }
    if (&what != &microtask && &what != &task && !found->is_work) return;
  }
}

void end_all() {
  for (Frames* open = own_frames; open != nullptr && open->count > 0;) pop(*open);
}

}  // namespace weft::ompt
