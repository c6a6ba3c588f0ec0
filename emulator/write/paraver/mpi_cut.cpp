#include "emulator/write/paraver/mpi_cut.hpp"

#include <cmath>

namespace weft {
namespace {

bool is_of_every_row(int64_t type) {
  return type == extrae::more_calls || type == extrae::poll_gaps || type == extrae::run_identity;
}

}  // namespace

MpiCut::MpiCut(const Trace& trace, const Selection& selection, const MarkTypes& types)
    : trace_(trace),
      selection_(selection),
      types_(types),
      is_chosen_(selection.threads_of(trace)),
      calls_(trace.threads.size()) {}

void MpiCut::apply(std::vector<MpiRecord>& records, int64_t frontier) {
  for (MpiRecord& record : records) {
    bool is_kept = is_chosen_[record.thread] && record.time <= selection_.to;
    if (record.kind == MpiRecord::Kind::segment) is_kept = is_kept && cut_segment(record);
    if (record.kind == MpiRecord::Kind::arrow) is_kept = is_kept && cut_arrow(record);
    if (record.kind == MpiRecord::Kind::pairs) is_kept = is_kept && cut_pairs(record);
    if (!is_kept) record.kind = MpiRecord::Kind::nothing;
    record.time = moved(record.time);
  }
  if (frontier >= selection_.from && !held_.empty()) open_window(records);
}

bool MpiCut::cut_segment(MpiRecord& record) {
  using namespace segment_field;
  auto& values = record.values;
  if (record.time < selection_.from) {
    auto& call = calls_[record.thread];
    if (values[left] != 0 || values[entered] != 0) call = {values[entered], values[site]};
    if (values[end] < selection_.from) return false;
    values[left] = 0;
    std::tie(values[entered], values[site]) = call;
  }
  values[end] = moved(values[end]);
  return true;
}

// An arrow needs both its ends.
bool MpiCut::cut_arrow(MpiRecord& record) const {
  using namespace arrow_field;
  auto& values = record.values;
  if (record.time < selection_.from || values[physical_receive] > selection_.to ||
      !is_chosen_[values[receiver]])
    return false;
  for (const size_t field : {logical_send, logical_receive, physical_receive})
    values[field] = moved(values[field]);
  return true;
}

MarkType::Holds MpiCut::how_it_holds(int64_t type) const {
  if (is_of_every_row(type) || type == extrae::cpu) return MarkType::Holds::until_next;
  const auto known = types_.all.find(type);
  return known != types_.all.end() ? known->second.holds : MarkType::Holds::for_an_instant;
}

int64_t MpiCut::share_of(int64_t amount, int64_t begin, int64_t end) const {
  if (selection_.has_time(begin) && selection_.has_time(end)) return amount;
  return std::llround(static_cast<double>(amount) *
                      ratio(selection_.overlap(begin, end), end - begin));
}

// Polls and counts that an edge of the window cuts count in proportion.
bool MpiCut::cut_pairs(MpiRecord& record) {
  using enum MarkType::Holds;
  auto& values = record.values;
  if (values[0] == extrae::more_calls && values[polls_end_field] != 0)
    values[1] = share_of(values[1] + 1, record.time, values[polls_end_field]) - 1;
  if (record.time >= selection_.from) {
    if (const auto read = last_reads_.extract({record.thread, values[0]}))
      values[1] = share_of(values[1], read.mapped(), record.time);
    return true;
  }
  for (size_t i = 0; i < 6 && values[i] != 0; i += 2) {
    const MarkType::Holds holds = how_it_holds(values[i]);
    if (holds == since_last) last_reads_[{record.thread, values[i]}] = record.time;
    if (holds != until_next && holds != until_zero) continue;
    std::vector<int64_t>& held = held_[{record.thread, values[i]}];
    if (!held.empty() && (holds == until_next || values[i + 1] == 0)) held.pop_back();
    if (values[i + 1] != 0 || is_of_every_row(values[i])) held.push_back(values[i + 1]);
  }
  return false;
}

void MpiCut::open_window(std::vector<MpiRecord>& records) {
  std::vector<MpiRecord> first;
  for (const auto& [place, values] : std::exchange(held_, {})) {
    for (const int64_t value : values)
      first.push_back({MpiRecord::Kind::pairs, place.first, 0, {place.second, value}});
  }
  records.insert(records.begin(), first.begin(), first.end());
  std::ranges::stable_sort(records, {},
                           [&](const MpiRecord& record) { return trace_.owner_of(record.thread); });
}

}  // namespace weft
