#include "tracer/ledger/marks.hpp"

#include "tracer/format/checksum.hpp"

namespace weft::ledger {
namespace {

// 1 if the event begins one of OpenMP's constructs, -1 if it ends one, and else 0.
int nesting_of(Code code) {
  switch (code) {
#define WEFT_MODEL(...)
#define WEFT_CHANNEL(...)
#define WEFT_LABEL(...)
#define WEFT_IGNORED(...)
#define WEFT_EVENT(...)
#define WEFT_SPAN(begin, end, ...) \
  case code_of(begin):             \
    return 1;                      \
  case code_of(end):               \
    return -1;
#include "tracer/events/openmp.def"
#undef WEFT_SPAN
#undef WEFT_EVENT
#undef WEFT_IGNORED
#undef WEFT_LABEL
#undef WEFT_CHANNEL
#undef WEFT_MODEL
    default:
      return 0;
  }
}

}  // namespace

bool Marks::push(Stack stack, const Origin& at, const format::Record& record) {
  constexpr size_t deepest = 512;
  OpenMarks& open = open_[stack];
  if (open.marks.size() == deepest) {
    ++open.too_deep;
    return true;
  }
  open.marks.push_back({at, open.records.bytes().size()});
  if (stack == construct) {
    open.records.append(site_.record.bytes());
    site_.record.shorten(0);
  }
  open.records.add(record);
  return true;
}

bool Marks::pop(Stack stack) {
  OpenMarks& open = open_[stack];
  if (open.too_deep > 0) {
    --open.too_deep;
  } else if (!open.marks.empty()) {
    open.records.shorten(open.marks.back().begin);
    open.marks.pop_back();
  }
  return true;
}

bool Marks::set(Last& last, const Origin& at, const format::Record& record) {
  last.at = at;
  last.record.shorten(0);
  last.record.add(record);
  return true;
}

bool Marks::take(const Origin& at, const format::Record& record) {
  using namespace event;  // NOLINT(google-build-using-namespace): this is a table of them.
  switch (record.code) {
    case RegionBegin::code:
    case TaskBegin::code:
      return push(region, at, record);
    case RegionEnd::code:
    case TaskEnd::code:
      return pop(region);
    case CriticalBegin::code:
      return push(critical, at, record);
    case CriticalEnd::code:
      return pop(critical);
    case OpenmpExecute::code:
    case OpenmpWorkBegin::code:
      return push(task, at, record);
    case OpenmpEnd::code:
    case OpenmpWorkEnd::code:
      return pop(task);
    case TaskgroupBegin::code:
      return push(taskgroup, at, record);
    case TaskgroupEnd::code:
      return pop(taskgroup);
    case LockWait::code:
      return pop(lock) && push(lock, at, record);
    case LockTaken::code:
      return pop(lock);
    case FileCall::code:
      return pop(file) && push(file, at, record);
    case FileCallEnds::code:
      return pop(file);
    case format::flush_begin:
      return push(flush, at, record);
    case format::flush_end:
      return pop(flush);
    case code_of("KCO"):
      return push(cpu, at, record);
    case code_of("KCI"):
      return pop(cpu);
    case UnorderedBegin::code:
      return push(block, at, record);
    case UnorderedEnd::code:
      return pop(block);
    case ThreadCreate::code:
      return true;
    case AffinitySet::code:
      return set(latest_[binding], at, record);
    case CpusAllowed::code:
      return set(latest_[allowed], at, record);
    case CpuSeen::code:
      return set(latest_[seen], at, record);
    case OpenmpSite::code:
      return set(site_, at, record);
    case Value::code:
      return set(values_[format::checksum(bytes_of(text_after<Value>(record.payload)))], at,
                 record);
    default:
      if (const int nesting = nesting_of(record.code); nesting != 0)
        return nesting > 0 ? push(construct, at, record) : pop(construct);
      const char model = model_of(record.code);
      return model == model_of(Instant::code) || model == model_of(OffCpu::code) ||
             model == model_of(OpenmpCreate::code);
  }
}

void Marks::write(Script& script) const {
  for (const OpenMarks& open : open_) {
    Bytes rest = open.records.bytes();
    for (auto mark = open.marks.rbegin(); mark != open.marks.rend(); ++mark) {
      script.site_of(mark->at.thread, mark->at.path);
      script.line(mark->at).append(rest.subspan(mark->begin));
      rest = rest.first(mark->begin);
    }
  }
  const auto write_if_set = [&](const Last& last) {
    if (!last.record.bytes().empty()) script.line(last.at).append(last.record.bytes());
  };
  std::ranges::for_each(latest_, write_if_set);
  for (const auto& [name, last] : values_) write_if_set(last);
  write_if_set(site_);
}

}  // namespace weft::ledger
