#include "emulator/sites/frame_tree.hpp"

#include <algorithm>

#include "emulator/sites/plain_name.hpp"
#include "tracer/format/layout.hpp"

namespace weft {
namespace {

using Kind = PlaceQuery::Kind;

bool has_part(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

bool is_c_library(std::string_view path) {
  return has_part(path, "/libc.so") || has_part(path, "/libc-2.") || has_part(path, "/libpthread");
}

bool is_library_header(std::string_view path) {
  return path.starts_with("/usr/include/") || has_part(path, "/include/c++/") ||
         has_part(path, "/lib/gcc/") || has_part(path, "/lib/clang/");
}

bool reads_the_clock(const Site& site) {
  constexpr std::array<std::string_view, 6> functions = {
      "clock_gettime", "gettimeofday", "MPI_Wtime", "PMPI_Wtime", "mpi_wtime_", "omp_get_wtime"};
  return site.path == "[vdso]" || std::ranges::count(functions, site.function) > 0;
}

}  // namespace

// A module's definition can follow its first use a little, so all are known from the start.
FrameTree::FrameTree(const Trace& trace, const Modules& modules, Anomalies& anomalies)
    : trace_(trace), anomalies_(anomalies), frames_{{.is_named = true}} {
  for (const std::vector<Module>& loaded : modules) processes_.push_back({loaded});
}

void FrameTree::load(ProcessId process, const Module& module) {
  std::vector<Module>& modules = processes_[process].modules;
  const auto known = std::ranges::find(modules, module);
  if (known != modules.end()) std::rotate(modules.begin(), known, known + 1);
}

uint32_t FrameTree::number_of(const Module& module, const std::string& python_function) {
  const auto [found, is_new] =
      code_numbers_.try_emplace({module.path, module.build_id, python_function}, codes_.size());
  if (is_new) codes_.push_back({module, python_function});
  return found->second;
}

void FrameTree::define_python(ProcessId process, Bytes payload) {
  const std::string_view text = event::text_after<event::PythonFunction>(payload);
  const std::string name(text.substr(0, text.find('\t')));
  const Module file{.path = std::string(text.substr(std::min(name.size() + 1, text.size())))};
  processes_[process].python_functions[weft::load<event::PythonFunction>(payload).address] =
      number_of(file, name.empty() ? "(unnamed)" : name);
}

FrameId FrameTree::add(FrameId caller, uint32_t code, uint64_t offset) {
  constexpr uint16_t deepest = 256;
  if (frames_[caller].depth == deepest) caller = no_frame;
  const auto [found, is_new] =
      frame_ids_.try_emplace({caller, code, offset}, static_cast<FrameId>(frames_.size()));
  if (is_new)
    frames_.push_back({caller, code, offset, static_cast<uint16_t>(frames_[caller].depth + 1)});
  return found->second;
}

FrameId FrameTree::add(ProcessId process, FrameId caller, uint64_t address) {
  InProcess& loaded = processes_[process];
  if ((address & format::python_bit) != 0) {
    const uint64_t line = address & format::python_line_bits;
    return add(caller, loaded.python_functions[address - line], line);
  }
  const auto module = std::ranges::find_if(
      loaded.modules, [&](const Module& m) { return m.begin < address && address <= m.end; });
  if (module == loaded.modules.end()) return add(caller, 0, 0);
  return add(caller, number_of(*module), address - module->bias - 1);
}

FrameId FrameTree::without_callers(FrameId frame) {
  return add(no_frame, frames_[frame].code, frames_[frame].offset);
}

std::vector<CodePlace> FrameTree::ask(const Frame& frame, Kind kind, std::string callee) {
  Code& code = codes_[frame.code];
  if (frame.code == 0) return {};
  if (!code.python_function.empty()) {
    if (kind == Kind::tail_calls) return {};
    return {{code.python_function, code.module.path, static_cast<int>(frame.offset)}};
  }
  if (code.symbols == nullptr) code.symbols = Symbols::of(trace_, code.module, anomalies_);
  return code.symbols->find({frame.offset, kind, std::move(callee)});
}

FrameTree::SitePtr FrameTree::make_site(const Frame& frame, const CodePlace* place,
                                        SitePtr caller) const {
  const Code& code = codes_[frame.code];
  const Module& module = code.module;
  const bool is_python = !code.python_function.empty();
  Site site{.path = module.path, .build_id = module.build_id, .caller = std::move(caller)};
  site.offset = is_python ? 0 : frame.offset;
  if (place != nullptr && (place->line > 0 || is_python)) {
    site.path = place->file;
    site.line = place->line;
    site.place = fmt::format("{}:{}", fs::path(site.path).filename().string(), site.line);
  } else if (frame.code != 0) {
    site.place = fmt::format("{}+{:#x}", fs::path(site.path).filename().string(), frame.offset);
    site.lacks_lines = place != nullptr && place->file.empty();
  } else {
    site.place = "unknown";
  }
  site.function = place != nullptr && !place->function.empty() ? place->function : site.place;
  return std::make_shared<const Site>(std::move(site));
}

FrameTree::SitePtr FrameTree::add_tail_calls(FrameId frame, const std::string& callee) {
  SitePtr site = site_of(frame);
  if (site == nullptr || site->line == 0 || callee.empty()) return site;
  const std::vector<CodePlace> places = ask(frames_[frame], Kind::tail_calls, callee);
  for (auto place = places.rbegin(); place != places.rend(); ++place)
    site = make_site(frames_[frame], &*place, site);
  return site;
}

// A path begins at the program's own first function, and mpi4py stands for its caller.
FrameTree::SitePtr FrameTree::name(const Frame& frame) {
  const std::string& binary = codes_[frame.code].module.path;
  SitePtr caller = site_of(frame.caller);
  if (is_c_library(binary) && caller == nullptr) return nullptr;
  if (has_part(binary, "/mpi4py/MPI.") && caller != nullptr && caller->build_id.empty())
    return caller;
  const std::vector<CodePlace> places = ask(frame, Kind::frames);
  if (places.empty()) return make_site(frame, nullptr, caller);
  if (places.back().function.starts_with("__libc_start_main")) return nullptr;
  caller = add_tail_calls(frame.caller, places.back().function);
  for (auto place = places.rbegin(); place != places.rend(); ++place)
    caller = make_site(frame, &*place, caller);
  return caller;
}

FrameTree::SitePtr FrameTree::site_of(FrameId frame) {
  if (!std::exchange(frames_[frame].is_named, true)) frames_[frame].site = name(frames_[frame]);
  return frames_[frame].site;
}

FrameTree::SitePtr FrameTree::named_site(uint64_t address) {
  if (address == 0) return nullptr;
  named_sites_.resize(trace_.named_sites.size());
  if (named_sites_[address - 1] != nullptr) return named_sites_[address - 1];
  const NamedSite& named = trace_.named_sites[address - 1];
  const std::string function = named.is_symbol ? plain_name(named.function) : named.function;
  return named_sites_[address - 1] = std::make_shared<const Site>(
             Site{.function = function,
                  .place = named.place.empty() ? function : named.place,
                  .path = named.path,
                  .line = named.line,
                  .caller = named_site(named.caller)});
}

FrameTree::SitePtr FrameTree::site_at(ProcessId process, uint64_t address, bool starts_construct) {
  if (address - 1 < trace_.named_sites.size()) return named_site(address);
  const Frame frame = frames_[add(process, no_frame, address)];
  if (frame.code == 0) return nullptr;
  const std::vector<CodePlace> places =
      ask(frame, starts_construct ? Kind::construct : Kind::frames);
  return make_site(frame, places.empty() ? nullptr : places.data(), nullptr);
}

// A thread's function or an exit handler may end in a tail call, which then comes from libc.
FrameTree::SitePtr FrameTree::site_of_call(FrameId frame, const std::string& mpi_function) {
  const SitePtr site = add_tail_calls(frame, mpi_function);
  return site != nullptr ? site : site_of_sample(frame);
}

FrameTree::SitePtr FrameTree::site_of_file_call(FrameId frame) {
  const auto is_of_a_language = [&](FrameId own) {
    const std::string& binary = codes_[frames_[own].code].module.path;
    return is_c_library(binary) || has_part(binary, "/libstdc++") || has_part(binary, "/libc++") ||
           has_part(binary, "/libgfortran") || has_part(binary, "/libifcore");
  };
  FrameId outer = frame;
  while (outer != no_frame && is_of_a_language(outer)) outer = frames_[outer].caller;
  return site_of_sample(outer != no_frame ? outer : frame);
}

// A reading of the clock, and what is inlined from the compiler's and the system's headers, count
// as their caller's own work.
FrameTree::SitePtr FrameTree::site_of_sample(FrameId frame) {
  const std::vector<CodePlace> places = ask(frames_[frame], Kind::frames);
  SitePtr site = site_of(frame);
  if (site == nullptr) {
    if (frames_[frame].code == 0) return nullptr;
    return make_site(frames_[frame], places.empty() ? nullptr : places.data(), nullptr);
  }
  for (size_t i = 0; i + 1 < places.size() && is_library_header(site->path) && site->caller; ++i)
    site = site->caller;
  for (SitePtr outer = site; outer->caller != nullptr; outer = outer->caller) {
    if (reads_the_clock(*outer)) site = outer->caller;
  }
  return site;
}

}  // namespace weft
