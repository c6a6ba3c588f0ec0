// Perfetto's track events. The field numbers are those of its perfetto_trace.proto.
#include "emulator/write/export/formats.hpp"

#ifdef WEFT_HAS_PROTOZERO
#include <protozero/pbf_writer.hpp>

#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/write/export/group_ranks.hpp"

namespace weft {
namespace {

using protozero::pbf_writer;

namespace packet {
enum : uint8_t { timestamp = 8, sequence = 10, track_event = 11, track_descriptor = 60 };
}
namespace track {
enum : uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent = 5, counter = 8 };
enum : uint8_t { pid = 1, tid = 2, thread_name = 5, process_name = 6 };
}  // namespace track
namespace slice {
enum : uint8_t {
  annotations = 4,
  type = 9,
  track = 11,
  name = 23,
  value = 30,
  flows = 47,
  ending_flows = 48
};
enum : uint8_t { begins = 1, ends, instant, counter };
enum : uint8_t { number = 4, text = 6, key = 10 };  // Of an annotation.
}  // namespace slice

// Tracks are numbered from 1: the threads, the processes, and then the counters.
class PerfettoWriter {
 public:
  PerfettoWriter(const mpi::Run& run, const Steps& steps, const fs::path& path)
      : trace_(run.trace), steps_(steps), file_(path), open_(trace_.threads.size()) {
    // Real ids repeat from host to host. As in Linux, a first thread has its process's.
    for (uint32_t thread = 0, first = 0; thread < trace_.threads.size(); ++thread) {
      const uint32_t process = trace_.threads[thread].process;
      if (thread == 0 || trace_.threads[thread - 1].process != process) {
        first = thread;
        describe(trace_.threads.size() + process + 1, [&](pbf_writer& descriptor) {
          pbf_writer about(descriptor, track::process);
          about.add_int32(track::pid, static_cast<int32_t>(first) + 1);
          about.add_string(track::process_name, printable(trace_.process_name(process) + " on " +
                                                          trace_.loom_of(thread).name));
        });
      }
      describe(thread + 1, [&](pbf_writer& descriptor) {
        pbf_writer about(descriptor, track::thread);
        about.add_int32(track::pid, static_cast<int32_t>(first) + 1);
        about.add_int32(track::tid, static_cast<int32_t>(thread) + 1);
        about.add_string(track::thread_name, trace_.thread_name(thread));
      });
    }
  }

  void apply(const Step& step) {
    using enum Step::Kind;
    const auto name = [&] { return printable(steps_.regions()[step.id]); };
    const bool is_shown = step.visibility == mpi::Visibility::shown;
    if (step.kind == enter && is_shown) {
      add(step, slice::begins, std::string(mpi::spec_of(step.function).name()),
          [&](pbf_writer& event) {
            if (step.site != 0)
              annotate(event, "site")
                  .add_string(slice::text, printable(steps_.model().sites()[step.site].place));
          });
    } else if (step.kind == region_begins) {
      ++open_[step.thread];
      add(step, slice::begins, name(), [](pbf_writer&) {});
    } else if ((step.kind == leave && is_shown && !step.is_unfinished) ||
               (step.kind == region_ends && open_[step.thread] > 0)) {
      open_[step.thread] -= step.kind == region_ends ? 1 : 0;
      add(step, slice::ends, "", [](pbf_writer&) {});
    } else if (step.kind == instant) {
      add(step, slice::instant, name(), [](pbf_writer&) {});
    } else if (step.kind == value) {
      add_value(step);
    } else if ((step.kind == send || step.kind == received) &&
               step.visibility != mpi::Visibility::paused) {
      add_message(step);
    }
  }

  void commit() { file_.commit(); }

 private:
  void add_packet(const auto& fill) {
    bytes_.clear();
    {
      pbf_writer trace(bytes_);
      pbf_writer body(trace, 1);
      body.add_uint32(packet::sequence, 1);
      fill(body);
    }
    file_.append(bytes_);
  }

  void describe(uint64_t uuid, const auto& fill) {
    add_packet([&](pbf_writer& body) {
      pbf_writer descriptor(body, packet::track_descriptor);
      descriptor.add_uint64(track::uuid, uuid);
      fill(descriptor);
    });
  }

  void add(const Step& step, int type, const std::string& name, const auto& fill,
           uint64_t uuid = 0) {
    add_packet([&](pbf_writer& body) {
      body.add_uint64(packet::timestamp, step.time);
      pbf_writer event(body, packet::track_event);
      event.add_enum(slice::type, type);
      event.add_uint64(slice::track, uuid != 0 ? uuid : step.thread + 1);
      if (!name.empty()) event.add_string(slice::name, name);
      fill(event);
    });
  }

  static pbf_writer annotate(pbf_writer& event, const char* key) {
    pbf_writer annotation(event, slice::annotations);
    annotation.add_string(slice::key, key);
    return annotation;
  }

  // A flow joins slices, so each end of a message is an instant inside its call.
  void add_message(const Step& step) {
    const bool is_send = step.kind == Step::Kind::send;
    add(step, slice::instant, is_send ? "send" : "receive", [&](pbf_writer& event) {
      if (step.id != 0) event.add_fixed64(is_send ? slice::flows : slice::ending_flows, step.id);
      if (step.peer != Step::no_thread)
        annotate(event, is_send ? "to" : "from")
            .add_int64(slice::number, trace_.rank_of(step.peer));
      annotate(event, "tag").add_int64(slice::number, step.tag);
      annotate(event, "bytes").add_int64(slice::number, step.bytes);
    });
  }

  void add_value(const Step& step) {
    const auto [uuid, is_new] = counters_.try_emplace(
        {step.thread, step.id},
        trace_.threads.size() + trace_.processes.size() + counters_.size() + 1);
    if (is_new) {
      describe(uuid->second, [&](pbf_writer& descriptor) {
        descriptor.add_uint64(track::parent, step.thread + 1);
        descriptor.add_string(track::name, printable(steps_.regions()[step.id]));
        descriptor.add_message(track::counter, "", 0);
      });
    }
    add(
        step, slice::counter, "",
        [&](pbf_writer& event) { event.add_int64(slice::value, step.count); }, uuid->second);
  }

  const Trace& trace_;
  const Steps& steps_;
  OutputFile file_;
  std::string bytes_;
  std::vector<int> open_;  // Regions, by thread.
  std::map<std::pair<uint32_t, uint64_t>, uint64_t> counters_;
};

}  // namespace

void export_perfetto(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Steps steps(run, anomalies, 0);
  PerfettoWriter writer(run, steps, path);
  steps.for_each([&](const Step& step) { writer.apply(step); });
  writer.commit();
}

}  // namespace weft
#else
void weft::export_perfetto(const mpi::Run&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without protozero, which Perfetto's format needs");
}
#endif
