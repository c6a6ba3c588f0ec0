#include "emulator/read/extrae/importer.hpp"

#include <algorithm>

#include "emulator/read/extrae/counter_sets.hpp"
#include "emulator/read/extrae/messages.hpp"
#include "emulator/read/extrae/records.hpp"
#include "emulator/read/extrae/thread_records.hpp"

namespace weft {
namespace {

using extrae::Pair;
using extrae::ThreadRecords;

// The file beside a .prv or a .prv.gz.
fs::path beside(fs::path path, const char* extension) {
  if (path.extension() == ".gz") path.replace_extension();
  return path.replace_extension(extension);
}

class ExtraeReader {
 public:
  ExtraeReader(const fs::path& path, Anomalies& anomalies)
      : file_(path),
        anomalies_(anomalies),
        trace_{.format = Format::weft, .folder = path, .importer = "Paraver"},
        names_(beside(path, ".pcf"), anomalies) {
    for (const ParaverFile::Task& task : file_.tasks) {
      applications_.resize(task.application + 1);
      applications_.back().tasks.push_back(
          {task.node,
           std::vector(task.threads, ThreadRecords{SpilledBytes(spill_), SpilledBytes(spill_)})});
    }
  }

  Trace read() && {
    read_nodes();
    read_records();
    const size_t without_mpi =
        std::erase_if(applications_, [](const Application& own) { return !own.has_calls; });
    if (applications_.empty())
      throw Refusal("{} has no MPI calls in Extrae's numbering", trace_.folder.string());
    if (without_mpi > 0) left_out_["applications without MPI calls"] = without_mpi;
    const bool is_cut = latest_ + file_.unit < file_.duration && !all_finalize();
    if (is_cut)
      anomalies_.add(Anomaly::damaged_file,
                     fmt::format("{} is cut: its records end at {} ns, and its header says {}",
                                 trace_.folder.string(), latest_, file_.duration));
    facts_.is_piece = !is_cut && (file_.is_from_cutter || !has_start_);
    if (facts_.has_openmp) trace_.models.insert(ModelId::openmp);
    choose_counters();
    for (int32_t job = 0; job < std::ssize(applications_); ++job) {
      for (int32_t rank = 0; rank < std::ssize(applications_[job].tasks); ++rank)
        add_process(job, rank);
    }
    trace_.named_sites = std::move(names_.sites);
    tell_what_is_missing();
    return std::move(trace_);
  }

 private:
  struct Task {
    int32_t node;
    std::vector<ThreadRecords> threads;
    extrae::TaskCommunicators communicators;
    bool has_finalized = false;
  };
  struct Application {
    std::vector<Task> tasks;
    bool has_calls = false;
  };

  void read_nodes() {
    const fs::path row = beside(trace_.folder, ".row");
    nodes_ = read_node_names(row);
    if (fs::exists(row) &&
        std::ssize(nodes_) < std::ranges::max(file_.tasks, {}, &ParaverFile::Task::node).node)
      anomalies_.add(Anomaly::labels,
                     row.string() + " is cut or not a .row: it does not name every node");
  }

  void read_records() {
    std::vector<int64_t> numbers;
    for (char kind = 0; (kind = file_.next(numbers, anomalies_)) != 0;) {
      if (kind == 'c') {
        add_communicator(numbers);
      } else if (kind >= '1' && kind <= '3') {
        add_record(kind, numbers);
      } else {
        ++left_out_[kind == 'i' ? "intercommunicators" : fmt::format("records of type {}", kind)];
      }
    }
    if (other_pairs_ > 0) left_out_["events that are neither MPI's nor counters"] = other_pairs_;
  }

  void choose_counters() {
    facts_.counters = counter_sets_.whole_types(names_);
    for (const int64_t type : facts_.counters) trace_.counters.push_back(names_.counter_name(type));
    if (const size_t others = counter_sets_.types() - facts_.counters.size(); others > 0)
      left_out_["counters that some set lacks, or beyond the eighth"] = others;
  }

  bool all_finalize() const {
    return std::ranges::all_of(applications_, [](const Application& application) {
      return std::ranges::all_of(application.tasks, &Task::has_finalized);
    });
  }

  // The file counts from 1.
  template <class Item>
  static Item* numbered(std::vector<Item>& items, int64_t number) {
    return number >= 1 && number <= std::ssize(items) ? &items[number - 1] : nullptr;
  }

  Task* task_at(int64_t application, int64_t task) {
    Application* own = numbered(applications_, application);
    return own != nullptr ? numbered(own->tasks, task) : nullptr;
  }

  // From a record's application, task and thread.
  ThreadRecords* thread_at(const int64_t* object) {
    Task* task = task_at(object[0], object[1]);
    return task != nullptr ? numbered(task->threads, object[2]) : nullptr;
  }

  // c:application:id:count:tasks...
  void add_communicator(const std::vector<int64_t>& numbers) {
    const auto size = static_cast<int32_t>(numbers[2]);
    for (int32_t rank = 0; rank < size; ++rank) {
      if (Task* task = task_at(numbers[0], numbers[3 + rank]))
        task->communicators[numbers[1]] = {rank, size};
    }
  }

  void add_record(char kind, std::vector<int64_t>& numbers) {
    ThreadRecords *own = thread_at(&numbers[1]),
                  *receiver = kind == '3' ? thread_at(&numbers[7]) : own;
    const auto is_time = [&](size_t field) {
      return numbers[field] >= 0 &&
             !__builtin_mul_overflow(numbers[field], file_.unit, &numbers[field]) &&
             numbers[field] < INT64_MAX / 4;
    };
    if (own == nullptr || receiver == nullptr || !is_time(4) || (kind == '1' && !is_time(5)) ||
        (kind == '3' && (!is_time(10) || !is_time(11))))
      return anomalies_.add(
          Anomaly::damaged_file,
          file_.place() + ": the record's thread or time is not in the trace, and it is left out");
    const int64_t time = numbers[4];
    latest_ = std::max(latest_, kind == '1' ? numbers[5] : time);
    if (kind == '1' && numbers[6] == extrae::not_created) return;
    own->first = std::min(own->first, time);
    own->last = std::max(own->last, kind == '1' ? numbers[5] : time);
    if (kind == '1' && task_at(numbers[1], numbers[2])->threads.size() > 1)
      keep(own->pairs, Pair{time, Pair::state, numbers[6]});
    if (kind == '2') add_pairs(*own, numbers);
    if (kind != '3') return;
    if (numbers[1] != numbers[7]) {
      ++left_out_["messages between applications"];
      return;
    }
    ImportedMessage message{ImportedThread::world, static_cast<int32_t>(numbers[8] - 1),
                            static_cast<int32_t>(numbers[13] & INT32_MAX),
                            std::max<int64_t>(numbers[12], 0), ++messages_};
    keep(own->messages, MessageEnd{numbers[4], -1, message});
    message.peer = static_cast<int32_t>(numbers[2] - 1);
    keep(receiver->messages, MessageEnd{numbers[11], std::min(numbers[10], numbers[11]), message});
  }

  // The counters first, since they end what the other pairs follow.
  void add_pairs(ThreadRecords& own, const std::vector<int64_t>& numbers) {
    for (const bool of_counters : {true, false}) {
      for (size_t i = 5; i < numbers.size(); i += 2) {
        if ((extrae::is_counter(numbers[i]) || numbers[i] == extrae::counter_set) == of_counters)
          add_pair(own, numbers[1], numbers[2], {numbers[4], numbers[i], numbers[i + 1]});
      }
    }
  }

  void add_pair(ThreadRecords& own, int64_t application, int64_t task, const Pair& pair) {
    if (extrae::is_counter(pair.type)) counter_sets_.note(own.counter_set, pair.type);
    facts_.has_openmp = facts_.has_openmp || pair.type == extrae::parallel;
    if (extrae::is_needed(pair)) {
      keep(own.pairs, pair);
    } else if (pair.type == extrae::counter_set) {
      own.counter_set = pair.value;
    } else if (!extrae::is_about_mpi(pair.type)) {
      ++other_pairs_;
    }
    if (pair.type == extrae::application && pair.value != 0) has_start_ = true;
    if (!pair.is_of_call()) return;
    own.nesting.take(pair);
    applications_[application - 1].has_calls = true;
    if (pair.value == 0) return;
    const mpi::Function function = names_.function_of(pair);
    has_start_ = has_start_ || mpi::starts_mpi(function);
    if (function == mpi::Function::MPI_Finalize_) task_at(application, task)->has_finalized = true;
  }

  uint32_t loom_of(int32_t node) {
    const auto [loom, is_new] = looms_.try_emplace(node, looms_.size());
    const std::string* name = numbered(nodes_, node);
    if (is_new)
      trace_.looms.push_back(
          {.name = name != nullptr ? *name : fmt::format("node{}", node), .host = loom->second});
    return loom->second;
  }

  void add_process(int32_t job, int32_t rank) {
    const Task& task = applications_[job].tasks[rank];
    Process process{.loom = loom_of(task.node),
                    .pid = threads_so_far_ + 1,
                    .job = job,
                    .rank = rank,
                    .ranks = static_cast<int32_t>(applications_[job].tasks.size())};
    const bool has_records = task.threads[0].first != INT64_MAX;
    if (!task.has_finalized && !(facts_.is_piece && has_records)) {
      process.ending = Ending::cut;
      process.unfinished = "did not finish: the file has no MPI_Finalize";
    }
    const ProcessId id = trace_.processes.add(process);
    for (const ThreadRecords& records : task.threads) {
      ++threads_so_far_;
      const bool is_first = &records == task.threads.data();
      if (records.first == INT64_MAX && !is_first) continue;
      ImportedThread thread(spill_);
      thread.begin(std::min(records.first, records.last), is_first ? &process : nullptr);
      if (is_first) extrae::define_communicators(task.communicators, thread);
      extrae::add_calls(records, task.communicators, facts_, names_, thread);
      thread.finish(trace_, id, threads_so_far_);
    }
  }

  void tell_what_is_missing() {
    anomalies_.add(
        Anomaly::not_in_the_file,
        "a Paraver trace lacks each message's communicator and datatype, unmatched messages, polls "
        "between calls, and where nonblocking sends and collectives end");
    tell_what_is_left_out(trace_.folder, left_out_, anomalies_);
  }

  ParaverFile file_;
  Anomalies& anomalies_;
  Trace trace_;
  extrae::PairNames names_;
  std::shared_ptr<SpillFile> spill_ = std::make_shared<SpillFile>();
  std::vector<Application> applications_;
  std::vector<std::string> nodes_;
  std::map<int32_t, uint32_t> looms_;  // By node.
  LeftOut left_out_;
  uint64_t other_pairs_ = 0;
  int64_t latest_ = 0;
  uint32_t messages_ = 0;
  int32_t threads_so_far_ = 0;
  bool has_start_ = false;  // Of the program, or of its MPI.
  extrae::FileFacts facts_;
  extrae::CounterSets counter_sets_;
};

}  // namespace

Trace read_extrae_trace(const fs::path& path, Anomalies& anomalies) {
  return ExtraeReader(path, anomalies).read();
}

}  // namespace weft
