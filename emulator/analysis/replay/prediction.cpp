#include "emulator/analysis/replay/prediction.hpp"

#include "emulator/analysis/inspect/snapshot.hpp"
#include "emulator/analysis/replay/translator.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"

namespace weft::replay {
namespace {

constexpr int64_t unlimited = INT64_MAX / 2;

// No machine gets a run past its own deadlock.
void refuse_deadlock(const mpi::Run& run) {
  Anomalies reported_by_the_replay;
  if (is_complete(run.trace, reported_by_the_replay)) return;
  for (const Problem& problem :
       take_snapshot(run, std::nullopt, false, reported_by_the_replay).problems) {
    if (problem.kind == "deadlock")
      throw Refusal("{} cannot be replayed to its end. {}", run.trace.folder.string(),
                    problem.text);
  }
}

MachineFigures figures_of(const Machine& machine) {
  const auto finite = [](double value) {
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  };
  return {std::llround(machine.between.latency),
          std::llround(machine.inside.latency),
          std::llround(machine.overhead),
          finite(machine.between.bandwidth),
          finite(machine.inside.bandwidth),
          finite(machine.eager_limit),
          machine.cpu_ratio,
          machine.collective_factor,
          machine.has_contention};
}

// The one that is asked for, and then those of the sweep.
std::vector<Machine> machines_of(const Machine& base, const Question& question) {
  std::vector<Machine> machines = {with_settings(base, question.settings)};
  for (const Setting& point : question.sweep) {
    std::vector<Setting> settings = question.settings;
    settings.push_back(point);
    machines.push_back(with_settings(base, settings));
  }
  // All machines number the regions alike.
  for (Machine& machine : machines) {
    for (const auto& [region, ratio] : machines.back().region_ratios)
      machine.region_ratios.try_emplace(region, 1);
  }
  return machines;
}

// Sums the work of each type of task, and its part in the critical path.
class TypeSums {
 public:
  TypeSums(const Replay& replay, int64_t begin) : program_(replay.program), begin_(begin) {
    for (ActorId actor = program_.threads; actor < program_.actors(); ++actor) {
      TaskType& type = type_of(actor);
      if (type.name.empty()) type.name = replay.task_types[program_.task(actor).type];
      ++type.tasks;
    }
  }

  // The path is known only at the end, so each piece leaves a few bytes in a temporary file.
  uint64_t add(const Piece& piece) {
    const int64_t length = std::max(
        std::llround(piece.end) - std::max<long long>(std::llround(piece.begin), begin_), 0LL);
    if (piece.is_work) type_of(piece.actor).work_ns += length;
    const uint64_t name = steps_.size() + 1;
    steps_.append_varints(name - piece.after, piece.actor, length);
    return name;
  }

  // Most on the path first.
  std::vector<TaskType> finish(uint64_t last_piece) {
    std::vector<bool> is_on_path(program_.actors());
    for (uint64_t name = last_piece; name != 0;) {
      uint64_t offset = name - 1;
      const auto [distance, actor, length] = steps_.read_varints<3>(offset);
      TaskType& type = type_of(actor);
      type.critical_ns += static_cast<int64_t>(length);
      if (actor >= program_.threads && !is_on_path[actor]) ++type.critical_tasks;
      is_on_path[actor] = true;
      name -= distance;
    }
    std::vector<TaskType> sorted;
    for (auto& [label, type] : types_) sorted.push_back(std::move(type));
    std::ranges::stable_sort(sorted, std::greater(), &TaskType::critical_ns);
    return sorted;
  }

 private:
  TaskType& type_of(ActorId actor) {
    return types_[actor < program_.threads ? no_label : program_.task(actor).type];
  }

  const Program& program_;
  int64_t begin_;
  std::map<LabelId, TaskType> types_ = {{no_label, {"(outside tasks)"}}};
  SpilledPages steps_;
};

void add_findings(Prediction& prediction, const Question& question, const Trace& trace) {
  std::vector<std::string>& findings = prediction.findings;
  const int64_t measured = prediction.measured_ns, predicted = prediction.predicted_ns;
  const bool is_check = !question.is_ideal && question.settings.empty() && question.cores == 0;
  const std::string change =
      ratio(predicted, measured) > 0.8 && ratio(predicted, measured) < 1.25
          ? fmt::format("{} {}", percent_text(ratio(std::abs(predicted - measured), measured)),
                        predicted < measured ? "less" : "more")
          : fmt::format("{:.2f} times as {}",
                        ratio(std::max(predicted, measured), std::min(predicted, measured)),
                        predicted < measured ? "fast" : "slow");
  findings.push_back(fmt::format(
      "The {} took {}. {} it would take {}: {}.{}",
      trace.kept_from > 0 ? "part that is kept" : "run", duration_text(measured),
      question.cores > 0          ? fmt::format("With {} a rank", counted(question.cores, "core"))
      : is_check                  ? "On the machine fitted to the trace"
      : question.settings.empty() ? "On an ideal network"
                                  : "On the machine below",
      duration_text(predicted), change, is_check ? " That is the model's own error here." : ""));
  if (!prediction.complete)
    findings.emplace_back("The trace is incomplete, so both times are only of what it holds.");
  if (!prediction.tasks) return;
  const TaskFigures& tasks = *prediction.tasks;
  if (tasks.count == 0)
    return findings.push_back(
        "The trace has no tasks to spread over cores: mark some with weft.h, or record OpenMP.");
  findings.push_back(fmt::format(
      "It has {} and {} of work. The longest chain of dependent tasks takes {}, so no number of "
      "cores gives more than {:.2f} times the speed of one.",
      counted(tasks.count, "task"), duration_text(tasks.work_ns), duration_text(tasks.span_ns),
      ratio(tasks.by_cores[0].predicted_ns, tasks.span_ns)));
  const TaskType& longest = tasks.types[0];
  findings.push_back(fmt::format(
      "The critical path is mostly {}: {}.",
      longest.tasks > 0
          ? fmt::format("{} of type {}", counted(longest.critical_tasks, "task"), longest.name)
          : "code outside tasks",
      duration_text(longest.critical_ns)));
}

// The steps of a replay, and what they share.
class Replayer {
 public:
  Replayer(Replay& replay, const Question& question, Anomalies& anomalies)
      : replay_(replay),
        run_(replay.run),
        trace_(run_.trace),
        question_(question),
        anomalies_(anomalies),
        share_(trace_),
        outline_(trace_) {}

  void run() {
    if (!question_.is_ideal && trace_.has_mpi()) fit_network();
    // The second pass adds to the fit, so this is asked for now.
    const auto origins = fit_ && trace_.rank_count > 1 ? fit_->describe(question_.settings)
                                                       : std::vector<std::string>();
    machines_ = machines_of(fit_ ? fit_->machine() : Machine{}, question_);
    translate();
    predict();
    if (question_.cores > 0) add_task_figures();
    add_findings(replay_.prediction, question_, trace_);
    std::ranges::copy(origins, std::back_inserter(replay_.prediction.findings));
    warn_of_differences();
  }

 private:
  int64_t begin() const { return std::max(outline_.bounds.begin(), trace_.kept_from); }

  void fit_network() {
    Anomalies reported_by_the_replay;
    Outline outline(trace_);
    Translator translator(run_, outline,
                          {.take = [](ActorId, const Op&) {}, .fit = &fit_.emplace()});
    Pass{.order = Pass::Order::process}.run(run_, outline, {&translator}, reported_by_the_replay);
  }

  // Only the first machine's run can be written.
  std::unique_ptr<Simulator> simulator_of(size_t machine) {
    Observer observer;
    if (machine == 0 && question_.wants_marks) {
      observer.mark = std::bind_front(&Marks::predict, &replay_.marks);
      if (replay_.program.has_tasks()) observe_tasks(observer);
    }
    return std::make_unique<Simulator>(run_, share_, machines_[machine], std::move(observer));
  }

  void observe_tasks(Observer& observer) {
    replay_.lives.resize(replay_.program.actors());
    observer.life = [this](ActorId actor, double start, double end) {
      replay_.lives[actor] = {start, end};
    };
    observer.piece = [this](const Piece& piece) {
      replay_.pieces.push_back(piece);
      return replay_.pieces.size();
    };
  }

  void take(ActorId actor, const Op& op) {
    if (op.kind == Op::Kind::join && actor >= trace_.threads.size() && joining_tasks_.size() < 2)
      joining_tasks_.insert(actor);
    if (fed_.empty()) return replay_.program.add(actor, op);
    for (const auto& simulator : fed_) simulator->feed(actor, op);
  }

  // Feeds the simulators, or keeps a program where the order of events matters.
  void translate() {
    if (question_.cores == 0 && std::ranges::none_of(machines_, &Machine::has_contention)) {
      for (size_t i = 0; i < machines_.size(); ++i) fed_.push_back(simulator_of(i));
    }
    TaskGraph graph(trace_, replay_.program, question_.keeps_all_dependences);
    Translator::Options options{.tasks = question_.cores > 0 ? &graph : nullptr,
                                .fit = fit_ ? &*fit_ : nullptr,
                                .has_marks = question_.wants_marks};
    for (const auto& [region, ratio] : machines_[0].region_ratios)
      options.regions.push_back(region);
    options.take = [this](ActorId actor, const Op& op) {
      if (op.kind == Op::Kind::mark) return take(actor, replay_.marks.add(actor, op));
      take(actor, op);
    };
    Translator translator(run_, outline_, options);
    Pass{}.run(run_, outline_, {&translator}, anomalies_);
    replay_.program.flush();
    has_threaded_calls_ = translator.has_threaded_calls;
    unmodelled_time_ = translator.unmodelled_time;
    time_without_cpu_ = translator.time_without_cpu;
    if (replay_.program.has_tasks()) replay_.task_types = outline_.labels;
    for (const std::string& region : options.regions) {
      if (std::ranges::count(outline_.labels, region) == 0)
        throw Refusal("{} has no region named \"{}\"", trace_.folder.string(), region);
    }
  }

  // `which` names a machine of the sweep.
  int64_t time_on(size_t machine, const std::string& which) {
    const auto simulator = fed_.empty() ? simulator_of(machine) : std::move(fed_[machine]);
    if (fed_.empty())
      simulator->run(replay_.program, question_.cores > 0 ? question_.cores : unlimited);
    if (simulator->is_stuck())
      throw Refusal("the replay of {} cannot progress{}: {}", trace_.folder.string(), which,
                    simulator->describe_deadlock(outline_));
    return std::max<int64_t>(simulator->end() - begin(), 0);
  }

  void predict() {
    Prediction& prediction = replay_.prediction;
    prediction.trace = trace_.folder.string();
    prediction.run = identity_of(trace_);
    prediction.complete = is_complete(trace_, anomalies_);
    prediction.measured_ns = outline_.bounds.end() - begin();
    prediction.machine = figures_of(machines_[0]);
    prediction.predicted_ns = time_on(0, "");
    replay_.marks.flush();
    for (size_t i = 0; const auto& [name, value] : question_.sweep)
      prediction.sweep.push_back(
          {name, value, time_on(++i, fmt::format(" with {} {}", name, value))});
  }

  int64_t time_with(Simulator& simulator, int64_t cores) {
    simulator.run(replay_.program, cores);
    if (simulator.is_stuck())
      anomalies_.add(Anomaly::replay_differs,
                     fmt::format("the tasks deadlock on {}, so that time is too short",
                                 cores < unlimited ? counted(cores, "core") : "unlimited cores"));
    return simulator.end() - begin();
  }

  void add_task_figures() {
    const Program& program = replay_.program;
    TaskFigures& figures = replay_.prediction.tasks.emplace();
    figures.count = program.actors() - program.threads;
    for (ActorId actor = program.threads; actor < program.actors(); ++actor)
      figures.dependences += std::ssize(program.needs_of(actor).predecessors);

    TypeSums sums(replay_, begin());
    Simulator widest(run_, share_, machines_[0], {.piece = std::bind_front(&TypeSums::add, &sums)});
    figures.span_ns = time_with(widest, unlimited);
    figures.types = sums.finish(widest.last_piece());
    for (const TaskType& type : figures.types) figures.work_ns += type.work_ns;

    for (int64_t cores = 1;; cores = std::min(2 * cores, question_.cores)) {
      int64_t time = cores == question_.cores ? replay_.prediction.predicted_ns : figures.span_ns;
      if (cores < std::min(question_.cores, widest.max_busy_cores())) {
        Simulator narrower(run_, share_, machines_[0]);
        time = time_with(narrower, cores);
      }
      figures.by_cores.push_back(
          {cores, time, cores == 1 ? 1 : ratio(figures.by_cores[0].predicted_ns, time)});
      if (cores == question_.cores) break;
    }
  }

  void warn_of_differences() {
    const auto warn = [&](const std::string& text) {
      anomalies_.add(Anomaly::replay_differs, text);
    };
    const bool is_changed =
        question_.is_ideal || !question_.settings.empty() || question_.cores > 0;
    const double without_cpu =
        ratio(time_without_cpu_, replay_.prediction.measured_ns * std::ssize(trace_.threads));
    if (is_changed && without_cpu > 0.05 && !machines_[0].has_own_cpus)
      warn(
          fmt::format("the threads waited for a CPU for {} of their time, and do so in the replay "
                      "too; --own-cpus on gives each its own",
                      percent_text(without_cpu)));
    if (!trace_.models.contains(ModelId::openmp) && has_threaded_calls_)
      warn(
          "several threads of a rank communicate; how they wait for each other is not "
          "recorded, and stays as long as it was");
    if (joining_tasks_.size() > 1)
      warn(
          "tasks make collective calls; they keep their traced partners, but a real program "
          "must keep them in order");
    const double share =
        ratio(unmodelled_time_, replay_.prediction.measured_ns * trace_.rank_count);
    if (share > 0.02)
      warn(
          fmt::format("{} of the ranks' time is in one-sided, neighbourhood or unmatched calls, "
                      "which do not follow the network's parameters",
                      percent_text(share)));
    if (fit_ && !fit_->has_seen(false) && machines_[0].ranks_per_node > 0 &&
        std::ranges::count(question_.settings, "latency", &Setting::first) == 0)
      warn(
          "no message of the trace left its node, so those between nodes are as fast as those "
          "inside; give --latency and --bandwidth");
  }

  Replay& replay_;
  const mpi::Run& run_;
  const Trace& trace_;
  const Question& question_;
  Anomalies& anomalies_;
  Share share_;
  Outline outline_;
  std::optional<NetworkFit> fit_;
  std::vector<Machine> machines_;
  std::vector<std::unique_ptr<Simulator>> fed_;  // By machine, or none.
  std::set<ActorId> joining_tasks_;              // The first two that make collective calls.
  bool has_threaded_calls_ = false;
  int64_t unmodelled_time_ = 0, time_without_cpu_ = 0;
};

}  // namespace

Replay replay_run(const mpi::Run& run, const Question& question, Anomalies& anomalies) {
  const Trace& trace = run.trace;
  if (trace.format == Format::ovni && (trace.has_mpi() || question.cores == 0))
    throw Refusal("{} is an ovni trace, which records no messages", trace.folder.string());
  refuse_deadlock(run);
  Replay replay{run, Program(trace.threads.size()), Marks(trace.threads.size())};
  Replayer(replay, question, anomalies).run();
  return replay;
}

}  // namespace weft::replay
