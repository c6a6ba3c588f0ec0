#include "emulator/sites/binary_file.hpp"

#ifdef WEFT_HAS_LIBDW
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <elfutils/libdwfl.h>
#include <fmt/ranges.h>

#include <filesystem>

#include "emulator/sites/debug_info.hpp"
#include "emulator/sites/first_argument.hpp"
#include "emulator/sites/plain_name.hpp"

namespace weft {
namespace {

// Fortran's bindings and a program's own PMPI wrappers spell an MPI function in their own ways.
bool names_callee(const std::string& called, const std::string& callee) {
  if (!callee.starts_with("MPI_"))
    return called == callee || callee.ends_with("::" + called) || called.ends_with("::" + callee);
  const std::string name = called.substr(called.rfind(':') + 1);
  return absl::StartsWithIgnoreCase(name, callee) || absl::StartsWithIgnoreCase(name, "p" + callee);
}

class ElfFile : public BinaryFile {
 public:
  ElfFile(std::shared_ptr<Dwfl> session, Dwfl_Module* module)
      : session_(std::move(session)), module_(module) {}

  std::string build_id() const override {
    const unsigned char* bits = nullptr;
    GElf_Addr address = 0;
    const int size = dwfl_module_build_id(module_, &bits, &address);
    return fmt::format("{:02x}", fmt::join(std::span(bits, std::max(size, 0)), ""));
  }

  std::vector<CodePlace> find(const PlaceQuery& query) override {
    if (!debug_) read_tables();
    if (query.kind == PlaceQuery::Kind::tail_calls) return tail_calls(query.address, query.callee);
    if (query.kind == PlaceQuery::Kind::construct) return {construct_at(query.address)};
    return frames_at(query.address);
  }

 private:
  // libdw would search all symbols for each address.
  void read_tables() {
    Dwarf_Addr bias = 0;
    debug_ = std::make_unique<DebugInfo>(dwfl_module_getdwarf(module_, &bias));
    struct Symbol {
      const char* name;
      uint64_t address, size;
    };
    std::vector<Symbol> functions;
    for (int index = 0, count = dwfl_module_getsymtab(module_); index < count; ++index) {
      GElf_Sym symbol{};
      GElf_Addr address = 0;
      const char* name =
          dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
      const int type = GELF_ST_TYPE(symbol.st_info);
      if (name == nullptr || (type != STT_FUNC && type != STT_NOTYPE)) continue;
      functions.push_back({name, address, symbol.st_size});
      for (const char* runtime : {"_gfortran_", "_FortranA", "for_write_seq"})
        has_fortran_ = has_fortran_ || std::string_view(name).starts_with(runtime);
    }
    // Of a function's aliases, the public one has the fewest underscores in front.
    std::ranges::stable_sort(functions, std::greater(), [](const Symbol& symbol) {
      return std::pair(std::strspn(symbol.name, "_"), std::strlen(symbol.name));
    });
    for (const auto& [name, address, size] : functions) symbols_.add(address, address + size, name);
    symbols_.sort();
  }

  std::vector<CodePlace> frames_at(uint64_t address) {
    const auto* symbol = symbols_.find(address);
    std::string name = symbol != nullptr ? plain_name(symbol->item) : "";
    // Fortran's compilers write an external procedure in small letters, and add an underscore.
    if (has_fortran_ && name.ends_with('_') && name.find(':') == std::string::npos &&
        std::ranges::none_of(name, absl::ascii_isupper))
      name.pop_back();
    return debug_->frames_at(address, name);
  }

  // GCC gives that call the line of some code nearby. But its first argument is the function that
  // GCC has made of the construct, which begins at the directive.
  CodePlace construct_at(uint64_t address) {
    CodePlace place = frames_at(address).front();
    const auto* function = symbols_.find(address);
    if (place.line == 0 || function == nullptr) return place;
    const uint64_t in_function = address - function->begin;
    Dwarf_Addr in_section = address, bias = 0;
    const Elf_Data* section =
        elf_getdata(dwfl_module_address_section(module_, &in_section, &bias), nullptr);
    if (section == nullptr || section->d_buf == nullptr || in_section >= section->d_size ||
        in_function > in_section)
      return place;
    const Bytes code(static_cast<const std::byte*>(section->d_buf) + in_section - in_function,
                     in_function + 1);
    const auto outlined = find_first_argument(code, function->begin, [&](uint64_t target) {
      const auto* symbol = symbols_.find(target);
      return symbol != nullptr && symbol->begin == target &&
             std::strstr(symbol->item, "._omp_fn.") != nullptr;
    });
    if (const CodePlace directive = outlined ? frames_at(*outlined).front() : CodePlace{};
        directive.line > 0)
      return {place.function, directive.file, directive.line};
    return place;
  }

  // A function of another unit is only declared where it is called.
  std::optional<uint64_t> address_of(const DebugInfo::Call& call) {
    if (call.callee_address || call.callee.empty()) return call.callee_address;
    if (by_name_.empty()) {
      for (const auto& symbol : symbols_.all()) {
        if (std::strstr(symbol.item, ".cold") != nullptr) continue;
        std::string name = plain_name(symbol.item);
        if (name.ends_with('_')) name.pop_back();
        const auto [known, is_new] = by_name_.try_emplace(name, symbol.begin);
        if (known->second != symbol.begin) known->second.reset();
      }
    }
    const auto found = by_name_.find(call.callee);
    return found != by_name_.end() ? found->second : std::nullopt;
  }

  // Nothing unless all ways to the callee agree.
  std::vector<CodePlace> tail_calls(uint64_t address, const std::string& callee) {
    struct Way {
      DebugInfo::Call call;
      std::vector<CodePlace> frames;
    };
    const auto first = debug_->call_at(address);
    if (!first) return {};
    std::vector<Way> ways = {{*first}};
    std::optional<std::vector<CodePlace>> found;
    constexpr size_t max_ways = 64;
    for (size_t next = 0; next < ways.size(); ++next) {
      const Way way = ways[next];
      if (way.call.callee.empty() || names_callee(way.call.callee, callee)) {
        if (way.call.callee.empty() || found.value_or(way.frames) != way.frames) return {};
        found = way.frames;
      } else if (const auto function = address_of(way.call)) {
        for (const DebugInfo::Call& call : debug_->tail_calls_of(*function)) {
          if (ways.size() == max_ways) return {};
          std::vector<CodePlace>& frames =
              ways.emplace_back(Way{call, frames_at(call.address)}).frames;
          frames.insert(frames.end(), way.frames.begin(), way.frames.end());
        }
      }
    }
    return found.value_or(std::vector<CodePlace>());
  }

  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_;
  std::unique_ptr<DebugInfo> debug_;
  AddressRanges<const char*> symbols_;
  bool has_fortran_ = false;
  std::map<std::string, std::optional<uint64_t>> by_name_;  // None for a name of several.
};

}  // namespace

const bool BinaryFile::is_supported = true;

std::shared_ptr<BinaryFile> BinaryFile::open(const std::string& path) {
  static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                        dwfl_offline_section_address, nullptr};
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) return nullptr;
  const std::shared_ptr<Dwfl> session(dwfl_begin(&callbacks), dwfl_end);
  Dwfl_Module* module = dwfl_report_elf(session.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(session.get(), nullptr, nullptr);
  return module != nullptr ? std::make_shared<ElfFile>(session, module) : nullptr;
}

}  // namespace weft
#else
const bool weft::BinaryFile::is_supported = false;
std::shared_ptr<weft::BinaryFile> weft::BinaryFile::open(const std::string& /*path*/) {
  return nullptr;
}
#endif
