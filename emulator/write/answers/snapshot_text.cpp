// The tables of weft inspect.
#include <fmt/ranges.h>

#include "emulator/text/text.hpp"
#include "emulator/write/answers/path_tree.hpp"

namespace weft {
namespace {

using Row = Page::Row;

template <class T>
std::string cell(const std::optional<T>& value) {
  return value ? fmt::to_string(*value) : "-";
}

// Rows that differ only in their details, each with its rank.
class Groups {
 public:
  // With few ranks, only those that are alike in everything share a row.
  Groups(int32_t ranks, bool keeps_details) : ranks_(ranks), keeps_details_(keeps_details) {}

  void add(int32_t rank, Row key, const Arguments& arguments, std::optional<int64_t> since = {},
           const std::string& note = {}) {
    const std::optional<int32_t> peer = arguments.root ? arguments.root : arguments.peer;
    const Row details = {
        arguments.any_source ? "any" : (arguments.root ? "root " : "") + cell(peer),
        arguments.any_tag ? "any" : cell(arguments.tag),
        cell(arguments.communicator),
        cell(arguments.count),
        cell(arguments.datatype),
        note};
    const auto [place, is_new] =
        places_.try_emplace({key, keeps_details_ ? details : Row{}}, groups_.size());
    const std::optional<int32_t> offset =
        peer ? std::optional((*peer - rank + ranks_ + ranks_ / 2) % ranks_ - ranks_ / 2)
             : std::nullopt;
    if (is_new) groups_.push_back({std::move(key), details, offset, since});
    Group& group = groups_[place->second];
    if (group.ranks.empty() || group.ranks.back() != rank) group.ranks.push_back(rank);
    ++group.members;
    group.since = std::min(group.since, since);
    if (group.offset != offset) group.offset.reset();
    for (size_t i = 0; i < details.size(); ++i) {
      if (group.details[i] != details[i]) group.details[i] = varies;
    }
  }

  void add_table(Page& page, const std::string& title, Row columns, const std::string& last) {
    columns.insert(columns.end(), {">peer", ">tag", "communicator", ">count", "datatype", last});
    if (!keeps_details_)
      std::ranges::stable_sort(groups_, {}, [](const Group& group) { return group.ranks.size(); });
    page.table(title, columns, groups_.size(), [&](size_t i) {
      Group& group = groups_[i];
      if (group.details[0] == varies && group.offset)
        group.details[0] = fmt::format("rank{:+}", *group.offset);
      Row row = {list_ranks(group.ranks)};
      row.insert(row.end(), group.key.begin(), group.key.end());
      row.push_back(group.since ? fmt::format("{:.6f} s", static_cast<double>(*group.since) / 1e9)
                                : std::to_string(group.members));
      row.insert(row.end(), group.details.begin(), group.details.end());
      return row;
    });
  }

 private:
  static constexpr const char* varies = "varies";
  struct Group {
    Row key, details;
    std::optional<int32_t> offset;  // From each rank to its peer, round the ring, while all agree.
    std::optional<int64_t> since;
    std::vector<int> ranks;
    size_t members = 0;
  };

  int32_t ranks_;
  bool keeps_details_;
  std::map<std::pair<Row, Row>, size_t> places_;
  std::vector<Group> groups_;
};

std::string awaited_by(const ThreadStatus& thread) {
  if (thread.waits_for.empty()) return "-";
  const auto more = thread.waits_for_count - std::ssize(thread.waits_for);
  return fmt::format("{}{}{}", thread.waits_for_any && thread.waits_for_count > 1 ? "any of " : "",
                     list_ranks(thread.waits_for),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

// Members are in the order of their ranks in the communicator.
std::string members_of(const CommunicatorMembers& comm) {
  constexpr size_t max_listed = 16;
  std::vector<std::string> groups;
  for (const std::vector<int32_t>& group : comm.groups) {
    const bool is_plain = std::ranges::is_sorted(group) && (group.empty() || group[0] >= 0);
    groups.push_back(
        is_plain ? list_ranks(group)
                 : fmt::format(
                       "{}{}",
                       fmt::join(std::span(group).first(std::min(group.size(), max_listed)), ", "),
                       group.size() > max_listed ? ", ..." : ""));
  }
  return fmt::format("{}", fmt::join(groups, " | "));
}

}  // namespace

void lay_out(const Snapshot& snapshot, const Selection& selection, Page& page) {
  page.sentences(snapshot.findings);
  const auto size = static_cast<int32_t>(snapshot.ranks.size());
  const auto chosen = std::ranges::count_if(
      snapshot.ranks, [&](const RankStatus& rank) { return selection.has_rank(rank.rank); });
  const bool keeps_details = chosen <= 8 || page.max_rows() == SIZE_MAX;
  Groups threads(size, keeps_details), requests(size, keeps_details), queued(size, keeps_details);
  const auto add_thread = [&](const RankStatus& rank, const ThreadStatus& thread) {
    const bool is_on_cycle = std::ranges::binary_search(snapshot.deadlock, rank.rank);
    std::string state = thread.waits_for.empty() ? thread.state
                        : is_on_cycle            ? "deadlocked"
                        : rank.is_stuck          ? "stuck"
                                                 : thread.state;
    std::ranges::replace(state, '_', ' ');
    threads.add(rank.rank,
                {state,
                 thread.call        ? *thread.call
                 : thread.last_call ? "after " + *thread.last_call
                                    : "-",
                 thread.site_name.empty() ? "-" : thread.site_name},
                thread, thread.since_ns, awaited_by(thread));
    for (const RequestStatus& request : thread.requests)
      requests.add(rank.rank,
                   {cell(request.kind) + (request.can_complete ? "" : ", no partner"), request.call,
                    request.site_name},
                   request);
  };
  for (const RankStatus& rank : snapshot.ranks) {
    if (!selection.has_rank(rank.rank)) continue;
    add_thread(rank, rank);
    for (const ThreadStatus& thread : rank.other_threads) add_thread(rank, thread);
  }
  for (const QueuedMessage& message : snapshot.queued) {
    if (!selection.has_rank(message.from) && !selection.has_rank(message.to.value_or(-1))) continue;
    queued.add(message.from, {message.call, message.site_name},
               {.peer = message.to,
                .tag = message.tag,
                .communicator = message.communicator,
                .datatype = message.datatype,
                .count = message.count},
               {}, message.receive_posted ? "yes" : "no");
  }
  threads.add_table(page, "Ranks", {"ranks", "state", "call", "site", ">since"}, "waits for");
  add_path_tree(snapshot, selection, page);
  requests.add_table(page, "Requests that they wait for",
                     {"ranks", "kind", "from", "site", ">requests"}, "");
  queued.add_table(page, "Messages sent and not yet received",
                   {"from", "call", "site", ">messages"}, "receive posted");
  page.table("Communicators", {"name", "world ranks of its members"}, snapshot.communicators.size(),
             [&](size_t i) {
               return Row{snapshot.communicators[i].name, members_of(snapshot.communicators[i])};
             });
  page.table("Datatypes", {"name", ">size", ">extent", "layout"}, snapshot.datatypes.size(),
             [&](size_t i) {
               const DatatypeLayout& type = snapshot.datatypes[i];
               return Row{type.name.empty() ? "-" : type.name, std::to_string(type.size),
                          std::to_string(type.extent), type.layout};
             });
  page.footer(capitalised(describe(snapshot.run)));
}

}  // namespace weft
