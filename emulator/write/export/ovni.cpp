// An ovni trace, which ovniemu accepts.
#include "emulator/timeline/mark_names.hpp"
#include "emulator/write/export/formats.hpp"

#include <unistd.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "emulator/files/output_file.hpp"
#include "emulator/model/emulator.hpp"
#include "emulator/sites/label_sites.hpp"

namespace weft {
namespace {

using Json = nlohmann::json;

constexpr int64_t ovni_mpi_functions = 49;

bool is_ovnis(ModelId model) {
  return model != ModelId::definitions && model != ModelId::facts && model != ModelId::hidden &&
         model != ModelId::user && model != ModelId::paths && model != ModelId::files &&
         model != ModelId::scheduling && model != ModelId::checkpoint;
}

// It follows the emulator, so that a thread's life cycle is written as the views show it.
class OvniWriter {
 public:
  OvniWriter(const mpi::Run& run, fs::path folder, Anomalies& anomalies)
      : trace_(run.trace),
        folder_(std::move(folder)),
        anomalies_(anomalies),
        name_sites_(label_sites(run.trace, run.definitions.modules, anomalies)),
        merge_(trace_, anomalies),
        names_(find_mark_names(run)),
        emulator_(trace_, anomalies, {names_}),
        streams_(trace_.threads.size()),
        taken_(emulator_.system().cpu_count()) {
    for (View* view : emulator_.views()) view->is_wanted = false;
  }

  void run() {
    for (const ThreadId thread : trace_.threads.ids()) describe(thread);
    while (merge_.next()) {
      emulator_.apply(merge_);
      copy(merge_.thread(), merge_.event());
    }
    emulator_.finish(trace_.threads.ids());
    for (const ThreadId thread : trace_.threads.ids()) {
      end(thread);
      flush(thread);
    }
  }

 private:
  struct Stream {
    fs::path events;
    std::string bytes{"ovni\1\0\0\0", 8};
    ThreadState state = ThreadState::unknown;
    System::CpuRow cpu = System::no_cpu, wanted_cpu = System::no_cpu;
    std::vector<std::pair<const EventSpec*, bool>>
        spans;  // Those that are open, and whether written.
  };

  void describe(ThreadId thread) {
    const Process& process = trace_.process_of(thread);
    const Loom& loom = trace_.loom_of(thread);
    Json ovni = {{"lib", {{"version", "1.14.0"}, {"commit", "weft"}}},
                 {"part", "thread"},
                 {"tid", trace_.threads[thread].tid},
                 {"pid", process.pid},
                 {"loom", fmt::format("{}.{}", safe(loom.name), process.loom)},
                 {"app_id", process.app},
                 {"finished", 1}};
    // ovni has one job, with ranks in all processes or in none.
    if (has_plain_ranks_) ovni.update({{"rank", process.rank}, {"nranks", process.ranks}});
    for (const ModelId id : trace_.models) {
      if (is_ovnis(id)) ovni["require"][catalog_.model(id).name] = catalog_.model(id).version;
    }
    for (int position = 0; const auto& [index, id] : loom.cpus)
      ovni["loom_cpus"].push_back({{"index", position++}, {"phyid", id}});
    for (const auto& [type, mark] : trace_.marks) {
      Json& written = ovni["mark"][std::to_string(type)] = {
          {"title", mark.title}, {"chan_type", mark.is_stack ? "stack" : "single"}};
      for (const auto& [value, label] : mark.labels)
        written["labels"][std::to_string(value)] = label;
    }
    Json metadata = {
        {"version", 3}, {"ovni", ovni}, {"nosv", {{"can_breakdown", trace_.nosv_can_breakdown}}}};
    metadata["weft"]["run"] = trace_.id;
    for (size_t i = 0; trace_.models.contains(ModelId::nosv) && i < trace_.counters.size(); ++i)
      metadata["nosv"]["hwc"][std::to_string(i)]["name"] = trace_.counters[i];
    const fs::path folder =
        folder_ / fmt::format("loom.{}/proc.{}/thread.{}", ovni["loom"].get<std::string>(),
                              process.pid, trace_.threads[thread].tid);
    if (fs::exists(folder))
      throw Refusal("{} has two threads of one id, which ovni cannot tell apart",
                    trace_.process_name(trace_.owner_of(thread)));
    write_file(folder / "stream.json",
               metadata.dump(2, ' ', false, Json::error_handler_t::replace));
    streams_[thread].events = folder / "stream.obs";
  }

  static std::string safe(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-' && c != '.'; }, '_');
    return name;
  }

  void put(ThreadId thread, Code code, Bytes payload = {}, bool is_jumbo = false) {
    std::string& bytes = streams_[thread].bytes;
    const auto add = [&](const auto& value) {
      bytes += text_of(std::as_bytes(std::span(&value, 1)));
    };
    is_jumbo = is_jumbo || payload.size() > 16 || payload.size() == 1;
    add(static_cast<uint32_t>(code) << 8 |
        static_cast<uint32_t>(is_jumbo          ? 0x13
                              : payload.empty() ? 0
                                                : payload.size() - 1));
    add(emulator_.system().time() + 1);
    if (is_jumbo) add(static_cast<uint32_t>(payload.size()));
    bytes += text_of(payload);
    if (bytes.size() > 32 << 10) flush(thread);
  }

  void flush(ThreadId thread) {
    Stream& stream = streams_[thread];
    if (!(std::ofstream(stream.events, std::ios::binary | std::ios::app) << stream.bytes).flush()) {
      throw Refusal("cannot write {}: {}", stream.events.string(), std::strerror(errno));
    }
    stream.bytes.clear();
  }

  void set_state(Stream& stream, ThreadState state, System::CpuRow cpu) {
    if (stream.state == ThreadState::running) --taken_[stream.cpu];
    stream.state = state;
    stream.cpu = cpu;
    if (state == ThreadState::running) ++taken_[cpu];
  }

  // Starts or moves the thread if the emulator has. ovniemu refuses two running threads on a CPU.
  void follow(ThreadId thread, ThreadState state) {
    System& system = emulator_.system();
    Stream& stream = streams_[thread];
    const bool starts = stream.cpu == System::no_cpu;
    System::CpuRow cpu = system.cpu(thread);
    if (cpu == System::no_cpu || cpu == std::exchange(stream.wanted_cpu, cpu)) return;
    const System::CpuRow virtual_cpu = system.find_cpu(thread, -1).value();
    if (state == ThreadState::running && cpu != virtual_cpu && cpu != stream.cpu &&
        taken_[cpu] > 0) {
      anomalies_.add(Anomaly::shared_cpu,
                     trace_.thread_name(thread) +
                         " shares its CPU, which ovni forbids, so it is put on the virtual one");
      cpu = virtual_cpu;
    }
    const auto& cpus = trace_.loom_of(thread).cpus;
    const auto own = std::ranges::find_if(
        cpus, [&](const auto& entry) { return system.find_cpu(thread, entry.first) == cpu; });
    const int32_t payload[4] = {
        own == cpus.end() ? -1 : static_cast<int32_t>(std::distance(cpus.begin(), own)), -1};
    put(thread, starts ? event::ThreadExecute::code : event::AffinitySet::code,
        std::as_bytes(std::span(payload, starts ? 4 : 1)));
    set_state(stream, state, cpu);
  }

  void copy(ThreadId thread, const Event& event) {
    const EventSpec& spec = catalog_.find(event.code);
    Stream& stream = streams_[thread];
    const ThreadState state = emulator_.system().state(thread);
    if (state == ThreadState::dead) end(thread);
    if (spec.rule == Rule::AffinityRemote) copy_remote_move(thread, event);
    follow(thread, state);
    if (stream.cpu != System::no_cpu) set_state(stream, state, stream.cpu);
    const bool is_followed = spec.rule == Rule::ThreadExecute || spec.rule == Rule::ThreadEnd ||
                             spec.rule == Rule::AffinitySet || spec.rule == Rule::AffinityRemote ||
                             spec.rule == Rule::UnorderedBegin || spec.rule == Rule::UnorderedEnd;
    if (spec.rule == Rule::unknown || is_followed || !is_ovnis(spec.model)) return;
    if (spec.rule == Rule::begin || spec.rule == Rule::end) return copy_span(thread, spec);
    if (spec.fields.empty() || spec.fields.back().kind != 's')
      return put(thread, event.code, event.payload(), spec.rule == Rule::NosvCounters);
    const std::string label = name_sites_(
        trace_.owner_of(thread), std::string(event::text_after<event::NosvType>(event.payload())));
    put(thread, event.code,
        bytes_of(std::string(text_of(event.payload()).substr(0, sizeof(event::NosvType))) + label +
                 '\0'),
        true);
  }

  void copy_remote_move(ThreadId thread, const Event& event) {
    put(thread, event.code, event.payload());
    for (const ThreadId moved : emulator_.moved_threads()) {
      Stream& other = streams_[moved];
      if (other.cpu != System::no_cpu)
        set_state(other, other.state, other.wanted_cpu = emulator_.system().cpu(moved));
    }
  }

  // ovni knows few MPI functions, and none inside itself.
  void copy_span(ThreadId thread, const EventSpec& spec) {
    auto& spans = streams_[thread].spans;
    const auto of_channel = [&](bool only_written) {
      return std::find_if(spans.rbegin(), spans.rend(), [&](const auto& open) {
        return open.first->channel == spec.channel && (open.second || !only_written);
      });
    };
    bool is_written = false;
    if (spec.rule == Rule::begin) {
      const auto outer = of_channel(true);
      is_written = spec.model != ModelId::mpi ||
                   (spec.value <= ovni_mpi_functions &&
                    (outer == spans.rend() || outer->first->value != spec.value));
      spans.emplace_back(&spec, is_written);
    } else if (const auto open = of_channel(false); open != spans.rend()) {
      is_written = open->second;
      spans.erase(std::next(open).base());
    }
    if (is_written) put(thread, spec.code);
  }

  // ovniemu takes no unfinished thread, so such a one leaves what it is in, and ends.
  void end(ThreadId thread) {
    Stream& stream = streams_[thread];
    if (stream.cpu == System::no_cpu) return;
    if (stream.state == ThreadState::paused || stream.state == ThreadState::warming)
      put(thread, event::ThreadResume::code);
    for (; !stream.spans.empty(); stream.spans.pop_back()) {
      if (stream.spans.back().second)
        put(thread, std::next(stream.spans.back().first)->code);  // Its end is the next row.
    }
    put(thread, event::ThreadEnd::code);
    set_state(stream, ThreadState::dead, stream.wanted_cpu = System::no_cpu);
  }

  const Catalog& catalog_ = Catalog::get();
  const Trace& trace_;
  fs::path folder_;
  Anomalies& anomalies_;
  std::function<std::string(ProcessId, std::string)> name_sites_;
  bool has_plain_ranks_ = std::ranges::all_of(
      trace_.processes, [](const Process& p) { return p.rank >= 0 && p.job == 0; });
  Merge merge_;
  MarkNames names_;
  Emulator emulator_;
  std::vector<Stream> streams_;
  std::vector<int> taken_;  // The running threads of each CPU, as written.
};

}  // namespace

void export_ovni(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  OvniWriter(run, path, anomalies).run();
}

}  // namespace weft
