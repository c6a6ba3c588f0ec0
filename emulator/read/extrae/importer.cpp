#include "emulator/read/extrae/importer.hpp"

#include <algorithm>
#include <regex>

#include "emulator/read/extrae/labels.hpp"
#include "emulator/read/extrae/messages.hpp"
#include "emulator/read/extrae/numbering.hpp"
#include "emulator/read/extrae/records.hpp"
#include "emulator/read/imported_thread.hpp"

namespace weft {
namespace {

constexpr int64_t user_function = 60000019;

// What is kept of the file, until a thread's turn comes to be put together.
struct Pair {
  int64_t time, type, value;
};

class ExtraeReader {
 public:
  ExtraeReader(const fs::path& path, Anomalies& anomalies)
      : file_(path),
        anomalies_(anomalies),
        trace_{.format = Format::weft, .folder = path, .importer = "Paraver"} {
    const fs::path plain = path.extension() == ".gz" ? fs::path(path).replace_extension() : path;
    pcf_ = fs::path(plain).replace_extension(".pcf");
    labels_ = read_pcf(pcf_);
    const fs::path row = fs::path(plain).replace_extension(".row");
    const std::vector<std::string> nodes = read_node_names(row);
    if (fs::exists(row) &&
        std::ssize(nodes) < std::ranges::max(file_.tasks, {}, &ParaverFile::Task::node).node)
      anomalies.add(Anomaly::labels,
                    row.string() + " is cut or not a .row: it does not name every node");
    lay_out(nodes);
  }

  Trace read() && {
    std::vector<int64_t> numbers;
    for (char kind = 0; (kind = file_.next(numbers, anomalies_)) != 0;) {
      if (kind == 'c') add_communicator(numbers);
      if (kind >= '1' && kind <= '3') add_record(kind, numbers);
    }
    if (!has_calls_)
      throw Refusal("{} has no MPI calls in Extrae's numbering", trace_.folder.string());
    if (latest_ + file_.unit < file_.duration && !all_finalize())
      anomalies_.add(Anomaly::damaged_file,
                     fmt::format("{} is cut: its records end at {} ns, and its header says {}",
                                 trace_.folder.string(), latest_, file_.duration));
    for (const ProcessId process : trace_.processes.ids()) {
      if (!has_finalized_[process])
        std::tie(trace_.processes[process].ending, trace_.processes[process].unfinished) =
            std::pair(Ending::cut, "did not finish: the file has no MPI_Finalize");
      for (int32_t thread = 0; thread < file_.tasks[process].threads; ++thread)
        put_together(process, thread);
    }
    anomalies_.add(
        Anomaly::not_in_the_file,
        "a Paraver trace lacks each message's communicator and datatype, unmatched messages, polls "
        "between calls, and where nonblocking sends and collectives end");
    return std::move(trace_);
  }

 private:
  struct Kept {
    SpilledBytes pairs, messages;
    int64_t first = INT64_MAX, last = 0;
  };

  bool all_finalize() const { return std::ranges::count(has_finalized_, false) == 0; }

  void lay_out(const std::vector<std::string>& names) {
    std::map<int32_t, uint32_t> looms;
    for (const ParaverFile::Task& task : file_.tasks) {
      const auto [loom, is_new] = looms.try_emplace(task.node, looms.size());
      if (is_new)
        trace_.looms.push_back({task.node >= 1 && task.node <= std::ssize(names)
                                    ? names[task.node - 1]
                                    : fmt::format("node{}", task.node),
                                {},
                                {},
                                loom->second});
      first_process_.try_emplace(task.application + 1, trace_.processes.ids().last);
      const auto number = static_cast<int32_t>(trace_.processes.size());
      first_thread_.push_back(kept_.size());
      trace_.processes.add(
          {.loom = loom->second,
           .pid = static_cast<int32_t>(kept_.size()) + 1,
           .job = task.application,
           .rank = number - static_cast<int32_t>(first_process_[task.application + 1])});
      kept_.resize(kept_.size() + task.threads, {SpilledBytes(spill_), SpilledBytes(spill_)});
    }
    const std::map<int32_t, int32_t> sizes = trace_.job_sizes();
    for (Process& process : trace_.processes) process.ranks = sizes.at(process.job);
    has_finalized_.resize(trace_.processes.size());
    communicators_.resize(trace_.processes.size());
  }

  std::optional<ProcessId> process_at(int64_t application, int64_t task) const {
    const auto first = first_process_.find(application);
    return first != first_process_.end() && task >= 1 &&
                   task <= trace_.processes[first->second].ranks
               ? std::optional(static_cast<ProcessId>(first->second + task - 1))
               : std::nullopt;
  }

  // From a record's application, task and thread.
  Kept* kept_at(const int64_t* object) {
    const auto process = process_at(object[0], object[1]);
    return process && object[2] >= 1 && object[2] <= file_.tasks[*process].threads
               ? &kept_[first_thread_[*process] + object[2] - 1]
               : nullptr;
  }

  // c:application:id:count:tasks...
  void add_communicator(const std::vector<int64_t>& numbers) {
    const auto size = static_cast<int32_t>(numbers[2]);
    for (int32_t rank = 0; rank < size; ++rank) {
      if (const auto process = process_at(numbers[0], numbers[3 + rank]))
        communicators_[*process][numbers[1]] = {rank, size};
    }
  }

  void add_record(char kind, std::vector<int64_t>& numbers) {
    Kept *kept = kept_at(&numbers[1]), *receiver = kind == '3' ? kept_at(&numbers[7]) : kept;
    const auto is_time = [&](size_t field) {
      return numbers[field] >= 0 &&
             !__builtin_mul_overflow(numbers[field], file_.unit, &numbers[field]) &&
             numbers[field] < INT64_MAX / 4;
    };
    if (kept == nullptr || receiver == nullptr || !is_time(4) || (kind == '1' && !is_time(5)) ||
        (kind == '3' && (!is_time(10) || !is_time(11))))
      return anomalies_.add(
          Anomaly::damaged_file,
          file_.place() + ": the record's thread or time is not in the trace, and it is left out");
    const int64_t time = numbers[4];
    latest_ = std::max(latest_, kind == '1' ? numbers[5] : time);
    if (kind == '1' && numbers[6] == extrae::not_created) return;
    kept->first = std::min(kept->first, time);
    kept->last = std::max(kept->last, kind == '1' ? numbers[5] : time);
    for (size_t i = 5; kind == '2' && i < numbers.size(); i += 2)
      add_pair(*kept, *process_at(numbers[1], numbers[2]), {time, numbers[i], numbers[i + 1]});
    if (kind != '3') return;
    if (numbers[1] != numbers[7])
      return anomalies_.add(Anomaly::not_in_the_file,
                            file_.place() + ": a message between applications is left out");
    ImportedMessage message{ImportedThread::world, static_cast<int32_t>(numbers[8] - 1),
                            static_cast<int32_t>(numbers[13] & INT32_MAX),
                            std::max<int64_t>(numbers[12], 0), ++messages_};
    keep(kept->messages, MessageEnd{time, -1, message});
    message.peer = static_cast<int32_t>(numbers[2] - 1);
    keep(receiver->messages, MessageEnd{numbers[11], std::min(numbers[10], numbers[11]), message});
  }

  static bool is_call(int64_t type) { return type >= extrae::point_to_point && type <= extrae::io; }

  void add_pair(Kept& kept, ProcessId process, const Pair& pair) {
    using namespace extrae;
    has_calls_ = has_calls_ || is_call(pair.type);
    if (is_call(pair.type) && pair.value != 0 && function_of(pair) == mpi::Function::MPI_Finalize_)
      has_finalized_[process] = true;
    const bool is_wanted =
        is_call(pair.type) || (pair.type >= send_size && pair.type <= communicator) ||
        pair.type == caller_function + 1 || pair.type == caller_line + 1 ||
        (pair.type >= iprobe_misses && pair.type <= improbe_time) || pair.type == flushing ||
        pair.type == tracing || pair.type == user_function;
    if (is_wanted) keep(kept.pairs, pair);
  }

  std::string label_of(int64_t type, int64_t value) {
    const auto found = labels_[type].find(value);
    if (found != labels_[type].end()) return found->second;
    if (value != 0 && !std::exchange(lacks_labels_, true))
      anomalies_.add(
          Anomaly::labels,
          fmt::format("{} is {}: it has no label for value {} of type {}", pcf_.string(),
                      fs::exists(pcf_) ? "cut or another trace's" : "missing", value, type));
    return "";
  }

  mpi::Function function_of(const Pair& pair) {
    const auto [found, is_new] =
        functions_.try_emplace({pair.type, pair.value}, mpi::Function::none);
    if (!is_new) return found->second;
    found->second = function_named(label_of(pair.type, pair.value));
    for (size_t id = 1; id < mpi::function_limit && found->second == mpi::Function::none; ++id) {
      if (extrae::type_of(mpi::function_specs[id]) == pair.type &&
          extrae::value_of(static_cast<mpi::Function>(id)) == pair.value)
        found->second = static_cast<mpi::Function>(id);
    }
    return found->second =
               found->second == mpi::Function::none ? mpi::Function::MPI_Unlisted_ : found->second;
  }

  // Labels read "solve [long name]", and "file.c:37 [path:37, ...]" or "37 (file.c, ...)".
  uint64_t site_of(int64_t function, int64_t line) {
    if (line == 0) return 0;
    const auto [found, is_new] =
        sites_.try_emplace({function, line}, trace_.named_sites.size() + 1);
    if (!is_new) return found->second;
    static const std::regex older(R"((\d+) \(([^,)]+).*)"), newer(R"((\S+):(\d{1,9})( .*)?)");
    const std::string name = label_of(extrae::caller_function + 1, function),
                      text = std::regex_replace(
                          label_of(extrae::caller_line + 1, line).substr(0, 500), older, "$2:$1");
    const size_t bracket = name.rfind(" [");
    NamedSite site{bracket != std::string::npos && name.ends_with(']')
                       ? name.substr(bracket + 2, name.size() - bracket - 3)
                       : name,
                   text.substr(0, text.find(" ["))};
    if (std::smatch parts; std::regex_match(text, parts, newer)) site.line = std::stoi(parts[2]);
    if (site.place.empty() || site.place.starts_with("??") || site.place.ends_with(":0"))
      site.place = fmt::format("site+{:#x}", line);
    if (site.function.empty() || site.function.starts_with("??")) site.function = site.place;
    trace_.named_sites.push_back(std::move(site));
    return found->second;
  }

  void put_together(ProcessId process, int32_t number);

  ParaverFile file_;
  Anomalies& anomalies_;
  Trace trace_;
  fs::path pcf_;
  ParaverLabels labels_;
  std::shared_ptr<SpillFile> spill_ = std::make_shared<SpillFile>();
  std::vector<Kept> kept_;                      // By thread.
  std::map<int64_t, ProcessId> first_process_;  // By application.
  std::vector<size_t> first_thread_;            // By process.
  std::vector<std::map<int64_t, std::pair<int32_t, int32_t>>>
      communicators_;  // Rank and size, by process and id.
  std::map<std::pair<int64_t, int64_t>, mpi::Function> functions_;
  std::map<std::pair<int64_t, int64_t>, uint64_t> sites_;
  std::vector<bool> has_finalized_;
  int64_t latest_ = 0;
  uint32_t messages_ = 0;
  bool has_calls_ = false, lacks_labels_ = false;
};

void ExtraeReader::put_together(ProcessId process, int32_t number) {
  const Kept& kept = kept_[first_thread_[process] + number];
  if (kept.first == INT64_MAX && number > 0) return;
  ImportedThread thread(spill_);
  thread.begin(std::min(kept.first, kept.last), number == 0 ? &trace_.processes[process] : nullptr);
  const auto handle_of = [](int64_t id) {
    return static_cast<uint64_t>(id) + ImportedThread::self + 1;
  };
  for (const auto& [id, place] :
       number == 0 ? communicators_[process] : decltype(communicators_)::value_type())
    if (id > 1)
      thread.add(thread.time(), event::CommOfGroup{handle_of(id), 0, place.first, place.second, 0,
                                                   0, static_cast<uint64_t>(id), 0});

  MessageEnds ends(kept.messages);
  const auto add_strays = [&](int64_t before) {
    while (ends.next_time() < before) {
      ImportedCall stray{.function = mpi::Function::MPI_Unlisted_,
                         .entry = ends.next_time(),
                         .exit = ends.next_time(),
                         .is_hidden = true};
      ends.fill(stray);
      thread.add_call(stray);
    }
  };
  std::optional<ImportedCall> call;
  std::map<int64_t, int64_t> values;  // The call's, by type.
  const auto end_call = [&](int64_t time) {
    if (!call) return;
    call->exit = time;
    call->site = site_of(values[extrae::caller_function + 1], values[extrae::caller_line + 1]);
    const int64_t comm = values[extrae::communicator];
    if (const auto member = communicators_[process].find(comm);
        member != communicators_[process].end()) {
      call->collective = {comm == 1 ? ImportedThread::world : handle_of(comm),
                          values[extrae::root] != 0 ? member->second.first : mpi::no_peer};
      call->transfer = {values[extrae::send_size], values[extrae::receive_size]};
    }
    using enum mpi::Function;
    for (const mpi::Function poll :
         {call->function, MPI_Iprobe_, MPI_Improbe_, MPI_Request_get_status_, MPI_Test_}) {
      const int64_t count = mpi::spec_of(poll).kind == mpi::Kind::poll
                                ? std::exchange(values[extrae::misses_type(poll)], 0)
                                : 0;
      if (count > 0)
        call->polls.push_back({static_cast<uint32_t>(poll), static_cast<uint64_t>(count),
                               values[extrae::misses_type(poll) + 1], call->site});
    }
    ends.fill(*call);
    thread.add_call(*call);
    call.reset();
    values.clear();
  };
  for_each_kept<Pair>(kept.pairs, [&](const Pair& pair) {
    if (is_call(pair.type)) {
      end_call(pair.time);
      add_strays(pair.time);
      if (pair.value != 0) call = {function_of(pair), 0, pair.time};
    } else if (call) {
      pair.type >= extrae::iprobe_misses&& pair.type <= extrae::improbe_time
          ? void(values[pair.type] += pair.value)
          : void(values.try_emplace(pair.type, pair.value));
    } else if (pair.type == extrae::flushing) {
      thread.add(pair.time, pair.value != 0 ? format::flush_begin : format::flush_end);
    } else if (pair.type == extrae::tracing) {
      thread.add(pair.time, event::Recording{pair.value != 0 ? 1 : 0});
    } else if (pair.type == user_function) {
      pair.value != 0 ? thread.add(pair.time, event::RegionBegin::code,
                                   bytes_of(label_of(user_function, pair.value)))
                      : thread.add(pair.time, event::RegionEnd::code);
    }
  });
  end_call(INT64_MAX);
  add_strays(INT64_MAX);
  thread.end_at(kept.last);
  thread.finish(trace_, process, trace_.processes[process].pid + number);
}

}  // namespace

Trace read_extrae_trace(const fs::path& path, Anomalies& anomalies) {
  return ExtraeReader(path, anomalies).read();
}

}  // namespace weft
