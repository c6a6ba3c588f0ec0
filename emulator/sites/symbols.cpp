#include "emulator/sites/symbols.hpp"

#ifdef WEFT_HAS_LIBDW
#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <span>

#include "emulator/sites/first_argument.hpp"
#include "tracer/format/file_stamp.hpp"
#endif

namespace weft {

#ifdef WEFT_HAS_LIBDW
namespace {

std::string build_id_of(Dwfl_Module* module) {
  const unsigned char* bits = nullptr;
  GElf_Addr address = 0;
  const int size = dwfl_module_build_id(module, &bits, &address);
  return fmt::format("{:02x}", fmt::join(std::span(bits, std::max(size, 0)), ""));
}

std::string demangled(const char* name) {
  if (name == nullptr) return {};
  const std::unique_ptr<char, void (*)(void*)> plain(
      std::string_view(name).starts_with("_Z")
          ? abi::__cxa_demangle(name, nullptr, nullptr, nullptr)
          : nullptr,
      std::free);
  return plain ? plain.get() : name;
}

// Clang writes no index of address ranges, without which libdw finds no unit by itself.
Dwarf_Die* unit_at(Dwfl_Module* module, uint64_t address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  for (unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

// The innermost function, which may have been inlined.
std::string function_in(Dwarf_Die* unit, uint64_t address) {
  Dwarf_Die* scopes = nullptr;
  const int count = dwarf_getscopes(unit, address, &scopes);
  const std::unique_ptr<Dwarf_Die, void (*)(void*)> owner(scopes, std::free);
  for (Dwarf_Die& scope : std::span(scopes, std::max(count, 0))) {
    if (dwarf_tag(&scope) != DW_TAG_subprogram && dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
      continue;
    Dwarf_Attribute attribute;
    const char* linked =
        dwarf_formstring(dwarf_attr_integrate(&scope, DW_AT_linkage_name, &attribute));
    return demangled(linked != nullptr && std::string_view(linked).starts_with("_Z")
                         ? linked
                         : dwarf_diename(&scope));
  }
  return {};
}

}  // namespace

Symbols::Symbols(const std::string& path, const std::string& build_id, Anomalies& anomalies) {
  static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                        dwfl_offline_section_address, nullptr};
  session_.reset(dwfl_begin(&callbacks), dwfl_end);
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error))
    module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
  const char* fault = "cannot be read";
  if (module_ != nullptr) {
    if (build_id == (build_id.starts_with('@') ? format::file_stamp(path) : build_id_of(module_)))
      return;
    fault = "has been rebuilt since the run (its build id differs)";
  }
  module_ = nullptr;
  anomalies.add(Anomaly::call_sites,
                fmt::format("{} {}, so its call sites are shown as offsets", path, fault));
}

Symbols::Place Symbols::find(uint64_t address) const {
  Place place;
  if (module_ == nullptr) return place;
  Dwarf_Addr bias = 0;
  if (Dwarf_Die* unit = unit_at(module_, address, bias)) {
    place.function = function_in(unit, address - bias);
    Dwarf_Line* line = dwarf_getsrc_die(unit, address - bias);
    if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) {
      place.file = file;
      dwarf_lineno(line, &place.line);
    }
  }
  GElf_Off offset = 0;
  GElf_Sym symbol{};
  const char* name =
      dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr);
  // In a stripped binary, the nearest symbol is often some other function's.
  if (place.function.empty() && offset < symbol.st_size) place.function = demangled(name);
  return place;
}

// GCC gives that call the line of some code nearby. But its first argument is the function that GCC
// has made of the construct, which begins at the directive.
Symbols::Place Symbols::find_construct(uint64_t address) const {
  Place place = find(address);
  const auto symbol_at = [&](uint64_t where, GElf_Off& offset) -> std::string_view {
    GElf_Sym symbol{};
    const char* name =
        dwfl_module_addrinfo(module_, where, &offset, &symbol, nullptr, nullptr, nullptr);
    return name != nullptr ? name : "";
  };
  GElf_Off in_function = 0;
  if (place.line == 0 || symbol_at(address, in_function).empty()) return place;
  Dwarf_Addr in_section = address, bias = 0;
  const Elf_Data* section =
      elf_getdata(dwfl_module_address_section(module_, &in_section, &bias), nullptr);
  if (section == nullptr || section->d_buf == nullptr || in_section >= section->d_size ||
      in_function > in_section)
    return place;
  const Bytes code(static_cast<const std::byte*>(section->d_buf) + in_section - in_function,
                   in_function + 1);
  const auto outlined = find_first_argument(code, address - in_function, [&](uint64_t target) {
    GElf_Off offset = 0;
    return symbol_at(target, offset).find("._omp_fn.") != std::string_view::npos && offset == 0;
  });
  if (const Place directive = outlined ? find(*outlined) : Place{}; directive.line > 0)
    return {place.function, directive.file, directive.line};
  return place;
}

#else

Symbols::Symbols(const std::string& path, const std::string& /*build_id*/, Anomalies& anomalies) {
  anomalies.add(Anomaly::call_sites, "this weft was built without libdw, so the call sites of " +
                                         path + " are shown as offsets");
}

Symbols::Place Symbols::find(uint64_t /*address*/) const { return {}; }
Symbols::Place Symbols::find_construct(uint64_t /*address*/) const { return {}; }

#endif

}  // namespace weft
