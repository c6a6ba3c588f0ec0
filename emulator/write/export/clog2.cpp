// A merged CLOG2 log, as Jumpshot's converter needs it.
#include "emulator/files/output_file.hpp"
#include "emulator/read/clog2/records.hpp"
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
    const auto little = std::bit_cast<std::array<char, sizeof value>>(value);
    bytes.append(little.rbegin(), little.rend());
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
class Clog2Writer {
 public:
  Clog2Writer(const mpi::Run& run, const Steps& steps, const fs::path& path)
      : run_(run),
        steps_(steps),
        file_(path, OutputFile::Access::random),
        groups_(run),
        open_(run.trace.threads.size()) {
    file_.append(std::string(clog2::preamble_size, '\0'));
    for (uint32_t thread = 0; thread < run.trace.threads.size(); ++thread) {
      numbers_.push_back(thread > 0 && run.trace.threads[thread - 1].process ==
                                           run.trace.threads[thread].process
                             ? numbers_.back() + 1
                             : 0);
      const int32_t rank = run.trace.rank_of(thread);
      if (numbers_.back() == 0 && rank >= 0)
        add({.thread = thread}, {0, rank}, Type::communicator,
            Fields().words({clog2::world, 0, rank, rank}).words({0}));
    }
  }

  void apply(const Step& step) {
    using enum Step::Kind;
    if (run_.trace.rank_of(step.thread) < 0) return;
    const Place here{0, run_.trace.rank_of(step.thread)};
    const auto add_event = [&](int32_t event) {
      add(step, here, Type::bare, Fields().words({event}));
    };
    std::vector<int32_t>& regions = open_[step.thread];
    if ((step.kind == enter || (step.kind == leave && !step.is_unfinished)) &&
        step.visibility == mpi::Visibility::shown) {
      add_event(event_of(step, std::string(mpi::spec_of(step.function).name()), false) +
                (step.kind == leave ? 1 : 0));
    } else if (step.kind == region_begins) {
      add_event(regions.emplace_back(event_of(step, steps_.regions()[step.id], false)));
    } else if (step.kind == region_ends && !regions.empty()) {
      add_event(regions.back() + 1);
      regions.pop_back();
    } else if (step.kind == instant) {
      add_event(event_of(step, steps_.regions()[step.id], true));
    } else if ((step.kind == send || step.kind == received) && step.peer != Step::no_thread &&
               step.comm != mpi::unknown_comm) {
      const Place peer = place_of(step, step.peer), own = place_of(step, step.thread);
      add(step, own, Type::message,
          Fields().words({step.kind == send ? clog2::send : clog2::receive, peer.comm, peer.rank,
                          step.tag, step.bytes}));
    } else if (step.kind == join && !run_.definitions.communicators.all[step.comm].is_inter()) {
      add(step, place_of(step, step.thread), Type::collective,
          Fields().words({0, step.tag, step.bytes}));
    }
  }

  void commit() {
    close_block(Type::end_log, 1e8);
    Fields table = Fields().words({std::ssize(ids_) + 1});
    for (int64_t id = 0; id <= std::ssize(ids_); ++id)
      table.words({id}).text("", 28).words({id, 1});
    file_.append(table.bytes);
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
  struct Place {
    int32_t comm, rank;
  };

  void close_block(Type type, double time) {
    block_ += Fields().number(time).words({0, 0, 0, static_cast<int32_t>(type)}).bytes;
    block_.resize(block_size);
    file_.append(std::exchange(block_, {}));
    ++blocks_;
  }

  void add(const Step& step, Place place, Type type, const Fields& fields) {
    const size_t size = clog2::types[static_cast<size_t>(type)].size;
    const double time = static_cast<double>(step.time) / 1e9;
    if (block_.size() + size + clog2::header_size >= block_size) close_block(Type::end_block, time);
    block_ +=
        Fields()
            .number(time)
            .words({place.comm, place.rank, numbers_[step.thread], static_cast<int32_t>(type)})
            .bytes +
        fields.bytes;
    block_.append(size - clog2::header_size - fields.bytes.size(), '\0');
  }

  // The event that begins a state; the next one ends it. It is defined at its first use.
  int32_t event_of(const Step& step, const std::string& name, bool is_solo) {
    constexpr std::array colours = {"RoyalBlue", "orange",  "SeaGreen", "orchid",
                                    "red",       "SkyBlue", "purple",   "gold"};
    const auto number = static_cast<int32_t>(events_.size());
    const auto [found, is_new] =
        events_.try_emplace({name, is_solo}, clog2::first_user_event + 2 * number);
    if (!is_new) return found->second;
    Fields fields;
    is_solo ? fields.words({found->second, 0})
            : fields.words({clog2::first_user_state + number, found->second, found->second + 1, 0});
    add(step, {0, run_.trace.rank_of(step.thread)}, is_solo ? Type::event : Type::state,
        fields.text(colours[number % colours.size()], 24).text(name, 32));
    return found->second;
  }

  // All members are defined before anything is drawn on a communicator.
  Place place_of(const Step& step, uint32_t thread) {
    if (step.comm == 0) return {0, run_.trace.rank_of(thread)};
    const auto [rank, is_second] = groups_.of(step.comm, thread);
    const auto [id, is_new] = ids_.try_emplace({step.comm, is_second}, ids_.size() + 1);
    const mpi::Communicator& comm = run_.definitions.communicators.all[step.comm];
    for (int32_t member = 0; is_new && member < comm.sizes[is_second ? 1 : 0]; ++member) {
      const uint32_t process = comm.members[member + (is_second ? comm.sizes[0] : 0)];
      if (process == mpi::unknown_process) continue;
      const int32_t world_rank = run_.trace.processes[process].world_rank;
      add({.thread = run_.trace.threads_of(process)[0], .time = step.time}, {0, world_rank},
          Type::communicator,
          Fields().words({clog2::intra, id->second, member, world_rank, id->second}));
    }
    return {id->second, rank};
  }

  const mpi::Run& run_;
  const Steps& steps_;
  OutputFile file_;
  GroupRanks groups_;
  std::vector<int32_t> numbers_;            // Of each thread in its process.
  std::vector<std::vector<int32_t>> open_;  // Regions, by thread.
  std::map<std::pair<std::string, bool>, int32_t> events_;
  std::map<std::pair<mpi::CommId, bool>, int32_t> ids_;
  std::string block_;
  uint64_t blocks_ = 0;
};

}  // namespace

void export_clog2(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Steps steps(run, anomalies, 0);
  Clog2Writer writer(run, steps, path);
  steps.for_each([&](const Step& step) { writer.apply(step); });
  writer.commit();
}

}  // namespace weft
