// Compares the calls of a collective's members: functions, roots, operators, data and neighbours.
#pragma once

#include "emulator/analysis/inspect/failures.hpp"
#include "emulator/analysis/inspect/misfit.hpp"

namespace weft {

class Agreement {
 public:
  Agreement(const Wording& wording, Problems& problems, Failures& failures)
      : wording_(wording), problems_(problems), failures_(failures) {}

  // Any call, whether it has returned or not.
  void take(const mpi::DescribedCall& call);
  // Compares the members that have come so far, where not all have.
  void finish();

  // Whether the members have called different functions by then, so that its number means nothing.
  bool is_out_of_step(CommId comm, uint64_t number, uint64_t start) const;
  // Two members whose data or neighbours differ so that the operation may never end.
  std::optional<std::pair<ProcessId, ProcessId>> quarrel_in(CommId comm, uint64_t number) const;

 private:
  using Key = std::tuple<CommId, uint64_t, uint64_t>;
  using Members = std::vector<mpi::DescribedCall>;
  using Member = const mpi::DescribedCall*;
  struct Offer {
    Member member;
    mpi::Direction direction;
    mpi::Amount amount;
  };
  struct Balance;

  void judge(const Key& key, Members& members);
  bool judge_calls(const Key& key, const Members& members);
  bool judge_inter_roots(const Members& members);
  void judge_operators(const Members& members);
  void judge_amounts(const Members& members);
  void judge_offers(const std::vector<Offer>& offers);
  bool judge_neighbours(const Members& members);
  void judge_shares(const Members& members);
  void add_uneven_shares(const Members& members, const Balance& balance);
  void note_quarrel(Member one, Member other);
  const mpi::Groups& groups_of(const mpi::DescribedCall& member) const {
    return wording_.communicators.groups_of(member.details.comm);
  }

  const Wording& wording_;
  Problems& problems_;
  Failures& failures_;
  std::map<Key, Members> open_;
  // By a communicator, and the operation that made a window or a file on it, or 0: the first
  // number at which members have called different functions.
  absl::flat_hash_map<std::pair<CommId, uint64_t>, uint64_t> out_of_step_;
  std::map<std::pair<uint64_t, CommId>, std::pair<ProcessId, ProcessId>> quarrels_;  // The latest.
};

}  // namespace weft
