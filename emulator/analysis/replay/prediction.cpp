#include "emulator/analysis/replay/prediction.hpp"

#include "emulator/analysis/inspect/instant.hpp"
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
  for (const Problem& problem : take_snapshot(Instant(run, std::nullopt, reported_by_the_replay),
                                              false, reported_by_the_replay)
                                    .problems) {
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

}  // namespace

void Replay::fit_network(NetworkFit& fit) const {
  Anomalies reported_by_the_replay;
  Outline outline(run.trace);
  Translator translator(run, outline, {.take = [](ActorId, const Op&) {}, .fit = &fit});
  Pass{}.run(run, outline, {&translator}, reported_by_the_replay);
}

Replay::Replay(const mpi::Run& run, const Question& question, Anomalies& anomalies)
    : run(run), share_(run.trace) {
  const Trace& trace = run.trace;
  if (trace.format == Format::ovni && (trace.has_mpi() || question.cores == 0))
    throw Refusal("{} is an ovni trace, which records no messages", trace.folder.string());
  refuse_deadlock(run);
  const bool is_fitted = !question.is_ideal && trace.has_mpi();
  NetworkFit fit;
  if (is_fitted) fit_network(fit);
  const Machine base = is_fitted ? fit.machine() : Machine{};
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

  const bool needs_order =
      question.cores > 0 || std::ranges::any_of(machines, &Machine::has_contention);
  std::vector<std::unique_ptr<Simulator>> simulators;
  for (size_t i = 0; !needs_order && i < machines.size(); ++i)
    simulators.push_back(std::make_unique<Simulator>(run, share_, machines[i]));
  program.is_of_tasks = question.cores > 0;
  TaskGraph graph(trace, program, question.keeps_all_dependences);
  Translator::Options options{.tasks = question.cores > 0 ? &graph : nullptr,
                              .fit = is_fitted ? &fit : nullptr,
                              .has_marks = question.wants_marks};
  for (const auto& [region, ratio] : machines[0].region_ratios) options.regions.push_back(region);
  options.take = [&](ActorId actor, const Op& op) {
    if (needs_order) return program.ops[actor].push_back(op);
    for (const auto& simulator :
         std::span(simulators).first(op.kind == Op::Kind::mark ? 1 : simulators.size()))
      simulator->feed(actor, op);
  };
  Outline outline(trace);
  const Bounds& bounds = outline.bounds;
  Translator translator(run, outline, options);
  Pass{}.run(run, outline, {&translator}, anomalies);
  task_types = outline.labels;
  for (const std::string& region : options.regions) {
    if (std::ranges::count(task_types, region) == 0)
      throw Refusal("{} has no region named \"{}\"", trace.folder.string(), region);
  }

  begin_ = bounds.begin();
  prediction = {.trace = trace.folder.string(),
                .complete = is_complete(trace, anomalies),
                .measured_ns = bounds.end() - begin_,
                .machine = figures_of(machines[0])};
  for (size_t i = 0; i < machines.size(); ++i) {
    auto simulator =
        needs_order ? std::make_unique<Simulator>(run, share_, machines[i], program,
                                                  question.cores > 0 ? question.cores : unlimited)
                    : std::move(simulators[i]);
    if (const std::string cycle = simulator->describe_deadlock(outline); !cycle.empty())
      throw Refusal("the replay of {} cannot progress{}: {}", trace.folder.string(),
                    i > 0 ? fmt::format(" with {} {}", question.sweep[i - 1].first,
                                        question.sweep[i - 1].second)
                          : "",
                    cycle);
    const int64_t time = std::max<int64_t>(simulator->end() - begin_, 0);
    if (i > 0)
      prediction.sweep.push_back({question.sweep[i - 1].first, question.sweep[i - 1].second, time});
    if (i > 0) continue;
    prediction.predicted_ns = time;
    result = std::move(simulator);
  }
  if (question.cores > 0) add_task_figures(machines[0], question);
  add_findings(question);

  const bool has_teams = trace.models.contains(ModelId::openmp);
  if (has_teams ? question.cores == 0 && (translator.has_threaded_calls || !options.regions.empty())
                : translator.has_threaded_calls) {
    anomalies.add(Anomaly::replay_differs,
                  has_teams ? "OpenMP's threads wait for each other as long as they did, though "
                              "their calls or regions change; --cores works that out anew"
                            : "several threads of a rank communicate; how they wait for each "
                              "other is not recorded, and stays as long as it was");
  }
  const auto joins = [](const std::vector<Op>& ops) {
    return std::ranges::count(ops, Op::Kind::join, &Op::kind) > 0;
  };
  if (std::ranges::count_if(std::span(program.ops).subspan(trace.threads.size()), joins) > 1)
    anomalies.add(Anomaly::replay_differs,
                  "tasks make collective calls; they keep their traced partners, but a real "
                  "program must keep them in order");
  if (const double share =
          ratio(translator.unmodelled_time, prediction.measured_ns * trace.rank_count);
      share > 0.02)
    anomalies.add(Anomaly::replay_differs,
                  fmt::format("{} of the ranks' time is in one-sided, neighbourhood or "
                              "unmatched calls, which do not follow the network's parameters",
                              percent_text(share)));
  if (is_fitted && !fit.has_seen(false) && machines[0].ranks_per_node > 0 &&
      std::ranges::count(question.settings, "latency", &Setting::first) == 0)
    anomalies.add(Anomaly::replay_differs,
                  "no message of the trace left its node, so those between nodes are as fast as "
                  "those inside; give --latency and --bandwidth");
}

void Replay::add_task_figures(const Machine& machine, const Question& question) {
  const size_t threads = run.trace.threads.size();
  TaskFigures& figures = prediction.tasks.emplace(TaskFigures{std::ssize(program.tasks)});
  const Simulator widest(run, share_, machine, program, unlimited);
  figures.span_ns = widest.end() - begin_;
  for (int64_t cores = 1;; cores = std::min(2 * cores, question.cores)) {
    const int64_t time = cores == question.cores
                             ? prediction.predicted_ns
                             : Simulator(run, share_, machine, program, cores).end() - begin_;
    figures.by_cores.push_back(
        {cores, time, cores == 1 ? 1 : ratio(figures.by_cores[0].predicted_ns, time)});
    if (cores == question.cores) break;
  }

  std::map<LabelId, TaskType> types = {{no_label, {"(outside tasks)"}}};
  for (const Task& task : program.tasks) {
    ++types.try_emplace(task.type, TaskType{task_types[task.type]}).first->second.tasks;
    figures.dependences += std::ssize(task.predecessors);
  }
  const auto type_of = [&](ActorId actor) -> TaskType& {
    return types[actor < threads ? no_label : program.tasks[actor - threads].type];
  };
  const auto length = [&](const Simulator::Piece& piece) {
    return std::max(
        std::llround(piece.end) - std::max<long long>(std::llround(piece.begin), begin_), 0LL);
  };
  for (const Simulator::Piece& piece : widest.pieces)
    type_of(piece.actor).work_ns += piece.is_work ? length(piece) : 0;
  std::set<ActorId> on_path;
  for (uint32_t at = widest.last_piece(); at != UINT32_MAX; at = widest.pieces[at].after) {
    const Simulator::Piece& piece = widest.pieces[at];
    type_of(piece.actor).critical_ns += length(piece);
    type_of(piece.actor).critical_tasks +=
        piece.actor >= threads && on_path.insert(piece.actor).second ? 1 : 0;
  }
  for (const auto& [id, type] : types) {
    figures.work_ns += type.work_ns;
    figures.types.push_back(type);
  }
  std::ranges::stable_sort(figures.types, std::greater(), &TaskType::critical_ns);
}

void Replay::add_findings(const Question& question) {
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
      "The run took {}. {} it would take {}: {}.{}", duration_text(measured),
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
      "It has {} and {} of work. The span is {}, so no number of cores gives more than {:.2f} "
      "times the speed of one.",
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

}  // namespace weft::replay
