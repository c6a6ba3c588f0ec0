// A merged CLOG2 log, as Jumpshot's converter needs it.
#include "emulator/files/output_file.hpp"
#include "emulator/read/clog2/records.hpp"
#include "emulator/timeline/pass.hpp"
#include "emulator/write/export/formats.hpp"
#include "emulator/write/export/group_ranks.hpp"

namespace weft {
namespace {

using clog2::Type;

constexpr size_t block_size = 65536;

// A record's fields in turn, big-endian.
struct Fields {
  template <class Number>
  Fields& number(Number value) {
    auto digits = std::bit_cast<std::array<char, sizeof value>>(value);
    std::ranges::reverse(digits);
    bytes.append(digits.data(), digits.size());
    return *this;
  }
  Fields& words(std::initializer_list<int64_t> values) {
    for (const int64_t value : values)
      number(static_cast<int32_t>(std::min<int64_t>(value, INT32_MAX)));
    return *this;
  }
  Fields& text(std::string_view value, size_t size) {
    bytes += value.substr(0, size - 1);
    bytes.append(size - std::min(value.size(), size - 1), '\0');
    return *this;
  }
  std::string bytes;
};

// Communicator 0 is all ranks of the run, and each group of another has an id of its own.
class Clog2Writer : public Listener {
 public:
  Clog2Writer(const mpi::Run& run, const Outline& outline, const fs::path& path)
      : run_(run), outline_(outline), file_(path, OutputFile::Access::random), groups_(run) {
    file_.append(std::string(clog2::preamble_size, '\0'));
    for (const ThreadId thread : run.trace.threads.ids()) {
      numbers_.push_back(
          static_cast<int32_t>(thread - run.trace.threads_of(run.trace.owner_of(thread)).first));
      const int32_t rank = run.trace.rank_of(thread);
      if (numbers_.back() == 0 && rank >= 0)
        add({thread, 0}, {0, rank}, Type::communicator,
            Fields().words({clog2::world, 0, rank, rank}).words({0}));
    }
    constexpr int constant_event = -201;
    add({ThreadId{0}, 0}, {0, 0}, Type::constant,
        Fields().words({constant_event, 0}).text("weft run " + run.trace.id, 32));
  }

  void call_begins(At at, const Call& call) override {
    if (call.is_shown())
      add_event({at.thread, call.entry}, std::string(mpi::spec_of(call.point.function).name()),
                false, false);
  }
  void call_ends(At at, const Call& call) override {
    if (call.is_shown() && !call.is_unfinished)
      add_event({at.thread, call.exit}, std::string(mpi::spec_of(call.point.function).name()),
                false, true);
  }
  void region_begins(At at, const Region& region) override {
    add_event({at.thread, region.begin}, outline_.labels[region.label], false, false);
  }
  void region_ends(At at, int64_t time, const Region& region) override {
    add_event({at.thread, time}, outline_.labels[region.label], false, true);
  }
  void instant(At at, int64_t time, LabelId label) override {
    add_event({at.thread, time}, outline_.labels[label], true, false);
  }
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override {
    if (transfer.sends()) add_message({at.thread, time}, transfer);
  }
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override {
    if (transfer.side == Transfer::Side::receive) add_message({at.thread, time}, transfer);
  }
  void collective_starts(At at, int64_t time, const Collective& part) override {
    if (run_.definitions.communicators.groups_of(part.comm).is_inter() || part.is_of_handle())
      return;
    add({at.thread, time}, place_of({at.thread, time}, part.comm, at.thread), Type::collective,
        Fields().words({0, part.root, part.sent}));
  }

  void finish(Workers& /*workers*/) override {
    close_block(Type::end_log, 1e8);
    file_.append(Fields().words({last_id_ + 1}).bytes);
    for (int64_t id = 0; id <= last_id_; ++id)
      file_.append(Fields().words({id}).text("", 28).words({id, 1}).bytes);
    const uint64_t offset = clog2::preamble_size + blocks_ * block_size;
    std::string preamble = fmt::format(
        "{} is_big_endian= TRUE_ is_finalzed= TRUE_ block_size= {} num_buffered_blocks= 128 "
        "max_comm_world_size= {} max_thread_count= {} known_eventID_start= 0 "
        "user_eventID_start= {} known_solo_eventID_start= -10 user_solo_eventID_start= {} "
        "known_stateID_count= {} user_stateID_count= 0 known_solo_eventID_count= 0 "
        "user_solo_eventID_count= 0 commtable_fptr= {} {} {} ",
        clog2::version, block_size, run_.trace.rank_count, std::ranges::max(numbers_) + 1,
        clog2::first_user_event, clog2::first_user_event + 2 * events_.size() + 5000,
        clog2::first_user_state, offset >> 30, 1 << 30, offset % (1 << 30));
    std::ranges::replace(preamble, ' ', '\0');
    for (size_t at = 0; (at = preamble.find("TRUE_", at)) != std::string::npos;)
      preamble[at += 4] = ' ';
    file_.write_at(0, preamble);
    file_.commit();
  }

 private:
  struct When {
    ThreadId thread;
    int64_t time;
  };
  struct Place {
    int32_t comm, rank;
  };

  void close_block(Type type, double time) {
    block_ += Fields().number(time).words({0, 0, 0, static_cast<int32_t>(type)}).bytes;
    block_.resize(block_size);
    file_.append(std::exchange(block_, {}));
    ++blocks_;
  }

  void add(When when, Place place, Type type, const Fields& fields) {
    const size_t size = clog2::types[static_cast<size_t>(type)].size;
    const double time = static_cast<double>(when.time) / 1e9;
    if (block_.size() + size + clog2::header_size >= block_size) close_block(Type::end_block, time);
    block_ +=
        Fields()
            .number(time)
            .words({place.comm, place.rank, numbers_[when.thread], static_cast<int32_t>(type)})
            .bytes +
        fields.bytes;
    block_.append(size - clog2::header_size - fields.bytes.size(), '\0');
  }

  // The event that begins a state; the next one ends it. It is defined at its first use.
  int32_t event_of(When when, const std::string& name, bool is_solo) {
    constexpr std::array colours = {"RoyalBlue", "orange",  "SeaGreen", "orchid",
                                    "red",       "SkyBlue", "purple",   "gold"};
    const auto number = static_cast<int32_t>(events_.size());
    const auto [found, is_new] =
        events_.try_emplace({name, is_solo}, clog2::first_user_event + 2 * number);
    if (!is_new) return found->second;
    Fields fields;
    if (is_solo) {
      fields.words({found->second, 0});
    } else {
      fields.words({clog2::first_user_state + number, found->second, found->second + 1, 0});
    }
    add(when, {0, run_.trace.rank_of(when.thread)}, is_solo ? Type::event : Type::state,
        fields.text(colours[number % colours.size()], 24).text(name, 32));
    return found->second;
  }

  void add_event(When when, const std::string& name, bool is_solo, bool ends) {
    const Rank rank = run_.trace.rank_of(when.thread);
    if (rank < 0) return;
    const int32_t event = event_of(when, name, is_solo);
    add(when, {0, rank}, Type::bare, Fields().words({event + (ends ? 1 : 0)}));
  }

  void add_message(When when, const Transfer& transfer) {
    const Message& message = transfer.message;
    if (transfer.peer() == no_thread || message.comm == unknown_comm) return;
    const Place peer = place_of(when, message.comm, transfer.peer()),
                own = place_of(when, message.comm, when.thread);
    add(when, own, Type::message,
        Fields().words({transfer.sends() ? clog2::send : clog2::receive, peer.comm, peer.rank,
                        message.tag, message.bytes}));
  }

  // All members are defined before anything is drawn on a communicator.
  Place place_of(When when, CommId on, ThreadId thread) {
    if (on == 0) return {0, run_.trace.rank_of(thread)};
    const auto [rank, is_second] = groups_.of(on, thread);
    int32_t& id = ids_[on][is_second ? 1 : 0];
    const bool is_new = id == 0;
    if (is_new) id = ++last_id_;
    const mpi::Groups& comm = run_.definitions.communicators.groups_of(on);
    for (int32_t member = 0; is_new && member < comm.sizes[is_second ? 1 : 0]; ++member) {
      const ProcessId process = comm.members[member + (is_second ? comm.sizes[0] : 0)];
      if (process == no_process) continue;
      const int32_t world_rank = run_.trace.processes[process].world_rank;
      add({run_.trace.threads_of(process).first, when.time}, {0, world_rank}, Type::communicator,
          Fields().words({clog2::intra, id, member, world_rank, id}));
    }
    return {id, rank};
  }

  const mpi::Run& run_;
  const Outline& outline_;
  OutputFile file_;
  GroupRanks groups_;
  std::vector<int32_t> numbers_;  // Of each thread in its process.
  std::map<std::pair<std::string, bool>, int32_t> events_;
  Table<CommId, std::array<int32_t, 2>> ids_{run_.definitions.communicators.all.ids()};
  int32_t last_id_ = 0;
  std::string block_;
  uint64_t blocks_ = 0;
};

}  // namespace

void export_clog2(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  Clog2Writer writer(run, outline, path);
  Pass{.poll_gap = 0}.run(run, outline, {&writer}, anomalies);
}

}  // namespace weft
