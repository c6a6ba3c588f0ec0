// Perfetto's track events. The field numbers are those of its perfetto_trace.proto.
#include "emulator/write/export/formats.hpp"

#ifdef WEFT_HAS_PROTOZERO
#include <protozero/pbf_writer.hpp>

#include "emulator/files/output_file.hpp"
#include "emulator/text/text.hpp"
#include "emulator/timeline/pass.hpp"

namespace weft {
namespace {

using protozero::pbf_writer;

namespace packet {
enum : uint8_t {
  timestamp = 8,
  sequence = 10,
  track_event = 11,
  interned = 12,
  sequence_flags = 13,
  track_descriptor = 60,
  sample = 66
};
enum : uint8_t { state_cleared = 1, needs_state = 2 };
}  // namespace packet
namespace track {
enum : uint8_t { uuid = 1, name = 2, process = 3, thread = 4, parent = 5, counter = 8 };
enum : uint8_t { pid = 1, tid = 2, thread_name = 5, process_name = 6, process_labels = 8 };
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

namespace interned {
enum : uint8_t { function_names = 5, frames = 6, callstacks = 7, mappings = 19 };
enum : uint8_t { id = 1, text = 2, function_name = 2, mapping = 3, offset = 4, frame_ids = 2 };
}  // namespace interned
namespace perf_sample {
enum : uint8_t { pid = 2, tid = 3, callstack = 4 };
}

// Tracks are numbered from 1: the threads, the processes, and then the counters.
class PerfettoWriter : public Listener {
 public:
  PerfettoWriter(const mpi::Run& run, const Outline& outline, const fs::path& path)
      : trace_(run.trace), outline_(outline), file_(path) {
    add_packet([&](pbf_writer& body) {
      body.add_uint32(packet::sequence_flags, packet::state_cleared);
      pbf_writer names(body, packet::interned);
      pbf_writer(names, interned::mappings).add_uint64(interned::id, 1);
    });
    // Real ids repeat from host to host. As in Linux, a first thread has its process's.
    for (const ThreadId thread : trace_.threads.ids()) {
      const ProcessId process = trace_.owner_of(thread);
      const ThreadId first = trace_.threads_of(process).first;
      if (thread == first) {
        describe(trace_.threads.size() + process + 1, [&](pbf_writer& descriptor) {
          pbf_writer about(descriptor, track::process);
          about.add_int32(track::pid, static_cast<int32_t>(first) + 1);
          about.add_string(track::process_name, printable(trace_.process_name(process) + " on " +
                                                          trace_.loom_of(thread).name));
          about.add_string(track::process_labels, "run " + trace_.id);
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

  void call_begins(At at, const Call& call) override {
    if (!call.is_shown()) return;
    add(at, call.entry, slice::begins, mpi::spec_of(call.point.function).name(),
        [&](pbf_writer& event) {
          if (call.point.site == no_site) return;
          const auto [texts, is_new] = site_texts_.try_emplace(call.point.site);
          auto& [site, path] = texts->second;
          if (const Site& known = outline_.sites[call.point.site]; is_new) {
            site = printable(known.place);
            path = printable(path_text(call_path_of(known)));
          }
          annotate(event, "site").add_string(slice::text, site);
          annotate(event, "call_path").add_string(slice::text, path);
        });
  }
  void sample(At at, int64_t time, const Sample& sample) override {
    add_packet([&](pbf_writer& body) {
      body.add_uint64(packet::timestamp, time);
      body.add_uint32(packet::sequence_flags, packet::needs_state);
      if (known_stacks_.insert(sample.stack).second) define_stack(body, sample.stack);
      pbf_writer taken(body, packet::sample);
      taken.add_uint32(perf_sample::pid, trace_.threads_of(at.process).first + 1);
      taken.add_uint32(perf_sample::tid, at.thread + 1);
      taken.add_uint64(perf_sample::callstack, sample.stack + 1);
    });
  }
  void call_ends(At at, const Call& call) override {
    if (call.is_shown() && !call.is_unfinished) add(at, call.exit, slice::ends, "");
  }
  void region_begins(At at, const Region& region) override {
    add(at, region.begin, slice::begins, printable(outline_.labels[region.label]));
  }
  void region_ends(At at, int64_t time, const Region& /*region*/) override {
    add(at, time, slice::ends, "");
  }
  void instant(At at, int64_t time, LabelId label) override {
    add(at, time, slice::instant, printable(outline_.labels[label]));
  }
  // A flow must not end before it starts. As in mpi.prv, such a message is drawn upright.
  void transfer_starts(At at, int64_t time, const Transfer& transfer) override {
    if (!transfer.sends()) return;
    add_message(at, time, transfer, true);
    if (arrives_early(transfer.message))
      add_message(outline_.locations[transfer.message.receive.thread], time, transfer, false);
  }
  void transfer_ends(At at, int64_t time, const Transfer& transfer) override {
    if (transfer.side == Transfer::Side::receive && !arrives_early(transfer.message))
      add_message(at, time, transfer, false);
  }
  void value(At at, int64_t time, LabelId label, int64_t value) override {
    add_value(at, time, outline_.labels[label], value);
  }
  // Perfetto holds a value until the next, so it comes at the beginning of its burst.
  void burst_ends(At at, const Burst& burst) override {
    for (size_t i = 0; i < std::min(trace_.counters.size(), max_counters); ++i) {
      add_value(at, burst.begin, trace_.counters[i], burst.counts.values[i]);
      add_value(at, burst.end, trace_.counters[i], 0);
    }
  }
  void finish(Workers& /*workers*/) override { file_.commit(); }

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

  // A frame has the number of its function's name. A stack lists them from the outermost.
  void define_stack(pbf_writer& body, StackId stack) {
    pbf_writer names(body, packet::interned);
    std::vector<uint64_t> frames;
    for (const Site* site = &outline_.stacks[stack]; site != nullptr; site = site->caller.get()) {
      const auto [frame, is_new] = frames_.try_emplace(sampled_function(*site), frames_.size() + 1);
      frames.insert(frames.begin(), frame->second);
      if (!is_new) continue;
      if (pbf_writer name(names, interned::function_names); true) {
        name.add_uint64(interned::id, frame->second);
        name.add_string(interned::text, printable(frame->first));
      }
      pbf_writer defined(names, interned::frames);
      defined.add_uint64(interned::id, frame->second);
      defined.add_uint64(interned::function_name, frame->second);
      defined.add_uint64(interned::mapping, 1);
      defined.add_uint64(interned::offset, 0);
    }
    pbf_writer defined(names, interned::callstacks);
    defined.add_uint64(interned::id, stack + 1);
    for (const uint64_t frame : frames) defined.add_uint64(interned::frame_ids, frame);
  }

  void describe(uint64_t uuid, const auto& fill) {
    add_packet([&](pbf_writer& body) {
      pbf_writer descriptor(body, packet::track_descriptor);
      descriptor.add_uint64(track::uuid, uuid);
      fill(descriptor);
    });
  }

  void add(At at, int64_t time, int type, std::string_view name) {
    add(at, time, type, name, [](pbf_writer& /*event*/) {});
  }

  // protozero appends a byte at a time, which must be inlined.
  [[gnu::flatten]] void add(At at, int64_t time, int type, std::string_view name, const auto& fill,
                            uint64_t uuid = 0) {
    add_packet([&](pbf_writer& body) {
      body.add_uint64(packet::timestamp, time);
      pbf_writer event(body, packet::track_event);
      event.add_enum(slice::type, type);
      event.add_uint64(slice::track, uuid != 0 ? uuid : at.thread + 1);
      if (!name.empty()) event.add_string(slice::name, name.data(), name.size());
      fill(event);
    });
  }

  static pbf_writer annotate(pbf_writer& event, const char* key) {
    pbf_writer annotation(event, slice::annotations);
    annotation.add_string(slice::key, key);
    return annotation;
  }

  static bool arrives_early(const Message& message) {
    return message.id != 0 && !message.is_paused && message.receive.time < message.send.time;
  }

  // A flow joins slices, so each end of a message is an instant inside its call.
  void add_message(At at, int64_t time, const Transfer& transfer, bool sends) {
    if (!at.calls.empty() && at.calls.back().visibility == mpi::Visibility::paused) return;
    const Message& message = transfer.message;
    const ThreadId peer = sends ? message.receive.thread : message.send.thread;
    add(at, time, slice::instant, sends ? "send" : "receive", [&](pbf_writer& event) {
      if (message.id != 0)
        event.add_fixed64(sends ? slice::flows : slice::ending_flows, message.id);
      if (peer != no_thread)
        annotate(event, sends ? "to" : "from").add_int64(slice::number, trace_.rank_of(peer));
      annotate(event, "tag").add_int64(slice::number, message.tag);
      annotate(event, "bytes").add_int64(slice::number, message.bytes);
    });
  }

  void add_value(At at, int64_t time, const std::string& name, int64_t value) {
    const auto [uuid, is_new] = counters_.try_emplace(
        {at.thread, name}, trace_.threads.size() + trace_.processes.size() + counters_.size() + 1);
    if (is_new) {
      describe(uuid->second, [&](pbf_writer& descriptor) {
        descriptor.add_uint64(track::parent, at.thread + 1);
        descriptor.add_string(track::name, printable(name));
        descriptor.add_message(track::counter, "", 0);
      });
    }
    add(
        at, time, slice::counter, "",
        [&](pbf_writer& event) { event.add_int64(slice::value, value); }, uuid->second);
  }

  const Trace& trace_;
  const Outline& outline_;
  OutputFile file_;
  std::string bytes_;
  std::map<std::pair<ThreadId, std::string>, uint64_t> counters_;
  absl::flat_hash_map<SiteId, std::pair<std::string, std::string>> site_texts_;  // And its path's.
  absl::flat_hash_map<std::string, uint64_t> frames_;
  absl::flat_hash_set<StackId> known_stacks_;
};

}  // namespace

void export_perfetto(const mpi::Run& run, const fs::path& path, Anomalies& anomalies) {
  Outline outline(run.trace);
  PerfettoWriter writer(run, outline, path);
  Pass{.poll_gap = 0}.run(run, outline, {&writer}, anomalies);
}

}  // namespace weft
#else
void weft::export_perfetto(const mpi::Run&, const fs::path&, Anomalies&) {
  throw Refusal("this weft was built without protozero, which Perfetto's format needs");
}
#endif
