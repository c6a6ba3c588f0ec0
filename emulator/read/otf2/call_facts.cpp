#include "emulator/read/otf2/call_facts.hpp"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace weft::otf2 {
namespace {

using Kind = Record::Kind;

bool is_parameter(const Record& record, Parameter parameter) {
  return record.kind == Kind::parameter && record.subject == static_cast<uint32_t>(parameter);
}

std::pair<uint64_t, int64_t> order_of(const Record& record) {
  return {record.request, record.time};
}

// Score-P also has these as collectives, and weft does not.
bool starts_or_frees(mpi::Function function) {
  using enum mpi::Function;
  return mpi::starts_mpi(function) || function == MPI_Finalize_ || function == MPI_Comm_free_ ||
         function == MPI_Comm_disconnect_;
}

}  // namespace

void CallFacts::foresee(const Record& record) {
  if (record.kind == Kind::leave) needed_.clear();
  if (is_parameter(record, Parameter::needs)) needed_.push_back(record);
  if (is_parameter(record, Parameter::completes)) {
    for (const Record& neighbour : std::exchange(needed_, {}))
      outcomes_.emplace_back(neighbour).request = record.amount + 1;
  }
  if (record.request != 0 && record.kind != Kind::send && record.kind != Kind::post &&
      record.kind != Kind::begins_collective)
    outcomes_.push_back(record);
}

void CallFacts::sort_outcomes() { std::ranges::stable_sort(outcomes_, {}, order_of); }

// A request's number may be used again.
std::span<const Record> CallFacts::outcome_of(uint64_t request, int64_t begun) const {
  const auto first = std::ranges::lower_bound(outcomes_, std::pair(request, begun), {}, order_of);
  if (first == outcomes_.end() || first->request != request) return {};
  return {first, std::ranges::upper_bound(outcomes_, order_of(*first), {}, order_of)};
}

ImportedMessage CallFacts::message_of(const Record& record) const {
  return {communicators_.handle_of(record.handle),
          communicators_.peer_of(record.handle, record.subject),
          record.tag,
          record.amount,
          0,
          record.request};
}

void CallFacts::add(const Record& record, ImportedCall& call) {
  switch (record.kind) {
    case Kind::send:
      if (const auto outcome = outcome_of(record.request, record.time);
          outcome.empty() || outcome[0].kind != Kind::cancelled)
        call.sends.push_back(message_of(record));
      return;
    case Kind::receive:
      return (record.request != 0 ? call.ends : call.receives).push_back(message_of(record));
    case Kind::post:
      if (const auto outcome = outcome_of(record.request, record.time);
          !outcome.empty() && outcome[0].kind == Kind::receive)
        call.posts.push_back(message_of(outcome[0]));
      return;
    case Kind::ends_send:
      return call.ends.push_back({.request = record.request});
    case Kind::begins_collective:
      return begin_collective(record, call);
    case Kind::collective:
      if (record.request != 0) return call.ends.push_back({.request = record.request});
      if (!starts_or_frees(call.function)) add_collective(record, call);
      return;
    case Kind::parameter:
      return add_parameter(record, call);
    case Kind::cancelled:
      return;
    default:
      return add_access(record, call);
  }
}

void CallFacts::add_collective(const Record& record, ImportedCall& call) const {
  call.collective = {communicators_.handle_of(record.handle),
                     communicators_.peer_of(record.handle, record.subject)};
  call.transfer = {record.amount, record.received};
  call.request = record.request;
}

// What MPI_Start begins is a hidden call of the operation's nonblocking form.
void CallFacts::begin_collective(const Record& record, ImportedCall& call) const {
  const auto outcome = outcome_of(record.request, record.time);
  if (outcome.empty() || outcome[0].kind != Kind::collective) return;
  const mpi::Function own =
      function_named("MPI_I" + absl::AsciiStrToLower(std::string(outcome[0].text)));
  if (own == mpi::Function::none || mpi::spec_of(call.function).family == mpi::Family::collectives)
    return add_collective(outcome[0], call);
  add_collective(
      outcome[0],
      call.inner.emplace_back(ImportedCall{
          .function = own, .entry = record.time, .exit = record.time, .is_hidden = true}));
}

void CallFacts::add_access(const Record& record, ImportedCall& call) const {
  using enum mpi::Function;
  const auto window = definitions_.windows.find(record.handle);
  if (window == definitions_.windows.end()) return;
  const uint32_t comm = window->second;
  const uint64_t handle = uint64_t{record.handle} + 1;
  if (record.kind == Kind::makes_window) {
    call.collective = {communicators_.handle_of(comm), mpi::no_peer};
    call.new_window = handle;
    return;
  }
  const bool has_target = record.kind != Kind::synchronises_group && record.subject != undefined &&
                          !mpi::spec_of(call.function).name().ends_with("_all");
  call.window = {handle, has_target ? communicators_.peer_of(comm, record.subject) : mpi::no_peer};
  if (record.kind == Kind::locks_window) {
    call.locks_exclusively = record.amount != 0;
  } else if (record.amount > 0 || record.received > 0) {
    call.transfer = {record.amount, record.received};
  }
  const auto group = definitions_.groups.find(record.subject);
  if (record.kind != Kind::synchronises_group || group == definitions_.groups.end() ||
      (call.function != MPI_Win_post_ && call.function != MPI_Win_start_))
    return;
  for (const uint64_t rank : group->second.ranks)
    call.partners.push_back(
        {communicators_.peer_of_world_rank(comm, rank), call.function == MPI_Win_start_ ? 1U : 0U});
}

// A call's communicator comes first, and its window last.
void CallFacts::add_parameter(const Record& record, ImportedCall& call) {
  const auto number = static_cast<uint64_t>(record.amount);
  const auto add_partner = [&](int64_t rank, uint32_t is_needed) {
    const int32_t peer = call.collective ? communicators_.peer_of_world_rank(last_comm_, rank)
                                         : static_cast<int32_t>(rank);
    call.partners.push_back({peer, is_needed});
  };
  const event::Transfer bytes = call.transfer.value_or(event::Transfer{});
  switch (static_cast<Parameter>(record.subject)) {
    case Parameter::communicator:
      last_comm_ = static_cast<uint32_t>(number);
      call.collective = {communicators_.handle_of(last_comm_), mpi::no_peer};
      return;
    case Parameter::request:
      call.request = number + 1;
      for (const Record& neighbour : outcome_of(call.request, record.time))
        add_partner(neighbour.amount, 1);
      return;
    case Parameter::completes:
      return call.ends.push_back({.request = number + 1});
    case Parameter::sent:
      call.transfer = {record.amount, bytes.received};
      return;
    case Parameter::received:
      call.transfer = {bytes.sent, record.amount};
      return;
    case Parameter::window:
      if (call.collective) comms_of_windows_[call.new_window = number] = last_comm_;
      call.window = {number, mpi::no_peer};
      for (event::Partner& partner : call.partners)
        partner.peer = communicators_.peer_of_world_rank(comms_of_windows_[number], partner.peer);
      return;
    case Parameter::target:
      if (call.window) call.window->target = static_cast<int32_t>(record.amount);
      return;
    case Parameter::exclusive:
      call.locks_exclusively = true;
      return;
    default:
      return add_partner(record.amount, is_parameter(record, Parameter::needs) ? 1 : 0);
  }
}

void CallFacts::complete(ImportedCall& call) {
  if (call.new_window != 0) call.window.reset();
  if (!call.collective && !call.window) call.partners.clear();
  call.is_probe = call.function == mpi::Function::MPI_Iprobe_;
}

}  // namespace weft::otf2
