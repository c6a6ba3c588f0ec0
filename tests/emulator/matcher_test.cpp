// Halves that are given straight to the matcher.
#include "emulator/mpi/matcher.hpp"

#include <gmock/gmock.h>

#include <deque>
#include <numeric>
#include <random>

namespace weft::test {
namespace {

// One side of a message. It is blocking if it completes when its posting ends.
struct Posting {
  uint32_t thread;
  int64_t entry, exit, completed = exit;
  int64_t bytes = 4;
};

// Threads 0 to 3 of one process send to threads 4 to 7 of another.
class Race : public mpi::Listener {
 public:
  std::vector<Posting> sends, receives;
  mpi::SendMode mode = mpi::SendMode::standard;
  uint32_t receiving_host = 0;

  // For each receive, the index of its send. The matcher settles once in each `round` of time.
  std::vector<size_t> match(int64_t round = 1) {
    Trace trace{.looms = {{}, {.host = receiving_host}}};
    mpi::Groups world{.sizes = {2, 0}};
    for (const uint32_t loom : {0, 1}) world.members.push_back(trace.processes.add({.loom = loom}));
    for (uint32_t thread = 0; thread < 8; ++thread) trace.threads.add({ProcessId{thread / 4}});
    mpi::Communicators communicators;
    communicators.groups.push_back(world);
    communicators.all.add({});
    const Share share(trace);
    mpi::Matcher matcher(trace, share, communicators, *this);
    std::deque<mpi::Matcher::Ticket> tickets;
    std::multimap<int64_t, std::function<void()>> events;
    for (size_t i = 0; i < sends.size(); ++i) plan_send(i, matcher, tickets.emplace_back(), events);
    for (size_t i = 0; i < receives.size(); ++i)
      plan_receive(i, matcher, tickets.emplace_back(), events);

    send_of_.assign(receives.size(), SIZE_MAX);
    for (int64_t settled = 0; const auto& [time, event] : events) {
      if (time >= settled + round) {
        matcher.settle(time, Workers::alone());
        settled = time;
      }
      event();
    }
    matcher.finish(Workers::alone());
    return send_of_;
  }

 private:
  static constexpr mpi::Envelope envelope{CommId{}, 0, 1, 0};

  static mpi::Call call_of(const Posting& posting, int64_t exit) {
    return {.thread = ThreadId{posting.thread},
            .function = mpi::Function::MPI_Wait_,
            .entry = posting.entry,
            .exit = exit};
  }

  void plan_send(size_t index, mpi::Matcher& matcher, mpi::Matcher::Ticket& ticket, auto& events) {
    const Posting& send = sends[index];
    events.emplace(send.entry, [&, index] {
      ticket = matcher.send(
          envelope,
          {.posted = call_of(send, never), .mode = mode, .bytes = send.bytes, .token = index});
    });
    events.emplace(send.exit,
                   [&] { matcher.confirm_send(ticket, ThreadId{send.thread}, send.exit); });
    events.emplace(send.completed,
                   [&] { matcher.end_send(ticket, call_of(send, send.completed)); });
  }

  void plan_receive(size_t index, mpi::Matcher& matcher, mpi::Matcher::Ticket& ticket,
                    auto& events) {
    const Posting& receive = receives[index];
    events.emplace(receive.entry, [&, index] {
      ticket = matcher.post(envelope, {.posted = call_of(receive, never), .token = index});
    });
    events.emplace(receive.exit, [&] { matcher.confirm_post(ticket, receive.exit); });
    if (receive.completed == never) return;
    events.emplace(receive.completed, [&] {
      matcher.resolve(ticket, 0, 0, receive.bytes);
      matcher.resolved(ticket)->completed = call_of(receive, receive.completed);
      matcher.complete(ticket);
    });
  }

  void message(const mpi::Envelope& /*envelope*/, const mpi::Half& send,
               const mpi::Half& receive) override {
    send_of_[receive.token] = send.token;
  }

  std::vector<size_t> send_of_;
};

TEST(Races, AReceiveThatLostItsCpuIsOvertaken) {
  for (const uint32_t host : {0, 1}) {
    Race race;
    race.receiving_host = host;
    race.sends = {{0, 10, 11}, {0, 30, 31}, {0, 50, 51}};
    race.receives = {{4, 1, 60}, {5, 2, 20}, {5, 21, 40}};
    EXPECT_THAT(race.match(), testing::ElementsAre(2, 0, 1));
  }
}

TEST(Races, PostingsThatDoNotOverlapKeepTheirOrder) {
  Race race;
  race.sends = {{0, 10, 11}, {1, 12, 13}};
  race.receives = {{4, 1, 2, 60}, {5, 3, 4, 20}};
  EXPECT_THAT(race.match(), testing::ElementsAre(0, 1));
}

TEST(Races, ReceivesThatOneCallStartsKeepTheirOrder) {
  Race race;
  race.sends = {{0, 10, 11}, {0, 12, 13}, {0, 40, 41}};
  race.receives = {{5, 1, 50}, {4, 2, 5, 60}, {4, 2, 5, 20}};
  EXPECT_THAT(race.match(), testing::ElementsAre(2, 0, 1));
}

TEST(Races, AReceiveThatNeverReturnsTakesNoMessageFromAnother) {
  Race race;
  race.sends = {{0, 10, 11}};
  race.receives = {{4, 1, never}, {5, 2, 20}};
  EXPECT_THAT(race.match(), testing::ElementsAre(SIZE_MAX, 0));
}

// Message i takes its turn on each side at about 100 i, inside calls that are now and then long.
Race random_race(int seed, bool is_blocking, int sizes, mpi::SendMode mode) {
  std::mt19937 random(seed);
  const auto delay = [&] { return static_cast<int64_t>(random() % (random() % 4 ? 20 : 900)); };
  std::array<int64_t, 8> free_at{};
  const auto post = [&](uint32_t first_thread, int64_t turn, int64_t earliest_exit) {
    const auto threads = std::span(free_at).subspan(first_thread, 4);
    const uint32_t thread = first_thread + (std::ranges::min_element(threads) - threads.begin());
    const Posting posting{thread, std::max(free_at[thread] + 1, turn - delay()),
                          earliest_exit + 1 + delay()};
    free_at[thread] = posting.exit;
    return posting;
  };
  Race race;
  race.mode = mode;
  for (int64_t turn = 100; race.sends.size() < 300; turn += 100) {
    const auto is_free = [&](int64_t time) { return time < turn; };
    if (std::none_of(free_at.begin(), free_at.begin() + 4, is_free) ||
        std::none_of(free_at.begin() + 4, free_at.end(), is_free))
      continue;
    Posting send = post(0, turn + 40, turn + 40);
    Posting receive = post(4, turn, is_blocking ? turn + 40 : turn);
    if (!is_blocking) receive.completed = std::max(receive.exit, turn + 40) + delay();
    send.bytes = receive.bytes = 1 + static_cast<int64_t>(random() % sizes);
    race.sends.push_back(send);
    race.receives.push_back(receive);
  }
  return race;
}

void expect_causal_pairs(Race race) {
  const std::vector<size_t> send_of = race.match();
  ASSERT_EQ(std::ranges::count(send_of, SIZE_MAX), 0);
  ASSERT_EQ(race.match(5000), send_of);
  std::map<std::pair<uint32_t, uint32_t>, int64_t> last_sent;
  for (size_t i = 0; i < send_of.size(); ++i) {
    const Posting &send = race.sends[send_of[i]], &receive = race.receives[i];
    ASSERT_EQ(send.bytes, receive.bytes);
    ASSERT_LE(send.entry, receive.completed);
    ASSERT_TRUE(race.mode != mpi::SendMode::synchronous || receive.entry <= send.completed);
    int64_t& last = last_sent[{send.thread, receive.thread}];
    ASSERT_LT(last, send.entry) << "it overtakes a message between the same two threads";
    last = send.entry;
  }
}

TEST(Races, RandomOnesPairForwardsAndInEachThreadsOrder) {
  using enum mpi::SendMode;
  for (int seed = 0; seed < 20; ++seed) {
    for (const int sizes : {1, 3}) {
      SCOPED_TRACE(fmt::format("seed {}, {} sizes", seed, sizes));
      expect_causal_pairs(random_race(seed, true, sizes, standard));
      expect_causal_pairs(random_race(seed, false, sizes, standard));
      expect_causal_pairs(random_race(seed, true, sizes, synchronous));
    }
  }
}

// Slot 0 sends to slot 1, and slot 2 is not in the trace.
class Halves : public testing::Test, mpi::Listener {
 protected:
  Halves() {
    for (const uint32_t process : {0, 1}) trace.threads.add({ProcessId{process}});
    communicators.all.add({});
    communicators.groups.push_back(
        {.sizes = {3, 0},
         .members = {trace.processes.add({}), trace.processes.add({}), no_process}});
    matcher.emplace(trace, share.emplace(trace), communicators, static_cast<mpi::Listener&>(*this));
  }

  void send(mpi::Token token, int32_t to, int32_t tag) {
    const auto ticket =
        matcher->send({CommId{}, 0, to, tag}, {.posted = call_on(0), .token = token});
    matcher->confirm_send(ticket, ThreadId{}, 0);
    matcher->end_send(ticket, call_on(0));
  }
  mpi::Matcher::Ticket post(mpi::Token token, int32_t from, int32_t tag) {
    return matcher->post({CommId{}, from, 1, tag}, {.posted = call_on(1), .token = token});
  }
  void complete(const mpi::Matcher::Ticket& ticket, int32_t from, int32_t tag) {
    matcher->resolve(ticket, from, tag, mpi::unknown_bytes);
    matcher->resolved(ticket)->completed = call_on(1);
    matcher->complete(ticket);
  }
  std::vector<std::string> settle() {
    matcher->settle(never, Workers::alone());
    return std::exchange(told_, {});
  }

  Trace trace{.looms = {{}}};
  mpi::Communicators communicators;
  std::optional<Share> share;
  std::optional<mpi::Matcher> matcher;

 private:
  static mpi::Call call_on(uint32_t thread) {
    return {.thread = ThreadId{thread}, .function = mpi::Function::MPI_Wait_, .exit = 0};
  }
  void message(const mpi::Envelope& /*envelope*/, const mpi::Half& send,
               const mpi::Half& receive) override {
    told_.push_back(fmt::format("{} to {}", send.token, receive.token));
  }
  void unmatched(const mpi::Envelope& /*envelope*/, const mpi::Half& half, bool /*is_send*/,
                 mpi::Mismatch why) override {
    told_.push_back(fmt::format("{}: {}", half.token, reason_for(why)));
  }

  std::vector<std::string> told_;
};

TEST_F(Halves, AReceiveWaitsForAnEarlierWildcardThatCouldTakeItsMessage) {
  send(1, 1, 5);
  send(2, 1, 5);
  send(3, 1, 6);
  const auto wildcard = post(11, mpi::any_peer, 5);
  complete(post(12, 0, 5), 0, 5);
  complete(post(13, 0, 6), 0, 6);
  EXPECT_THAT(settle(), testing::ElementsAre("3 to 13"));
  complete(wildcard, 0, 5);
  EXPECT_THAT(settle(), testing::ElementsAre("1 to 11", "2 to 12"));
}

TEST_F(Halves, AHalfIsGivenUpAsSoonAsItsPartnerCannotCome) {
  send(1, 2, 0);
  complete(post(11, 2, 0), 2, 0);
  post(12, 0, 0);
  send(2, 1, 0);
  EXPECT_THAT(settle(),
              testing::ElementsAre("1: no receive is recorded", "11: no send is recorded"));
  matcher->lose(ProcessId{1});
  send(3, 1, 0);
  // The receive that it left open may have taken the first.
  EXPECT_THAT(settle(), testing::ElementsAre("3: no receive is recorded"));
}

}  // namespace
}  // namespace weft::test
