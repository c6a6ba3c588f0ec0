// The stack frames of all threads, each kept once with its caller, and named when that is needed.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "emulator/sites/site.hpp"
#include "emulator/sites/symbols.hpp"

namespace weft {

enum FrameId : uint32_t { no_frame };

// Addresses are one past their instruction, as a call's return address is.
class FrameTree {
 public:
  using SitePtr = std::shared_ptr<const Site>;  // Null for what is unknown.

  FrameTree(const Trace& trace, const Modules& modules, Anomalies& anomalies);

  void load(ProcessId process, const Module& module);
  void define_python(ProcessId process, Bytes payload);

  FrameId add(ProcessId process, FrameId caller, uint64_t address);
  FrameId without_callers(FrameId frame);

  // The innermost place alone.
  SitePtr site_at(ProcessId process, uint64_t address, bool starts_construct);
  SitePtr site_of_call(FrameId frame, const std::string& mpi_function);
  SitePtr site_of_file_call(FrameId frame);
  SitePtr site_of_sample(FrameId frame);

 private:
  // A binary, or a Python function, which then has its file for a path.
  struct Code {
    Module module;
    std::string python_function;
    std::shared_ptr<Symbols> symbols;
  };
  struct Frame {
    FrameId caller;
    uint32_t code;    // 0 if it is unknown.
    uint64_t offset;  // In Python, the line.
    uint16_t depth;
    bool is_named;
    SitePtr site;
  };
  struct InProcess {
    std::vector<Module> modules;
    absl::flat_hash_map<uint64_t, uint32_t> python_functions;
  };

  uint32_t number_of(const Module& module, const std::string& python_function = "");
  FrameId add(FrameId caller, uint32_t code, uint64_t offset);
  std::vector<CodePlace> ask(const Frame& frame, PlaceQuery::Kind kind, std::string callee = "");
  SitePtr make_site(const Frame& frame, const CodePlace* place, SitePtr caller) const;
  SitePtr add_tail_calls(FrameId frame, const std::string& callee);
  SitePtr name(const Frame& frame);
  SitePtr site_of(FrameId frame);

  SitePtr named_site(uint64_t address);

  std::vector<SitePtr> named_sites_;
  const Trace& trace_;
  Anomalies& anomalies_;
  std::vector<InProcess> processes_;
  std::vector<Code> codes_{1};
  std::map<std::tuple<std::string, std::string, std::string>, uint32_t> code_numbers_;
  std::vector<Frame> frames_;
  absl::flat_hash_map<std::tuple<FrameId, uint32_t, uint64_t>, FrameId> frame_ids_;
};

}  // namespace weft
