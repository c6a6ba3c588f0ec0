#include "emulator/sites/debug_info.hpp"

#ifdef WEFT_HAS_LIBDW
#include <dwarf.h>

#include "emulator/sites/plain_name.hpp"

namespace weft {
namespace {

template <class Item>
void add_ranges(Dwarf_Die* die, AddressRanges<Item>& ranges, const Item& item) {
  Dwarf_Addr base = 0, begin = 0, end = 0;
  for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &begin, &end)) > 0;)
    ranges.add(begin, end, item);
}

std::vector<Dwarf_Die> children_of(Dwarf_Die die) {
  std::vector<Dwarf_Die> children;
  for (int status = dwarf_child(&die, &die); status == 0; status = dwarf_siblingof(&die, &die))
    children.push_back(die);
  return children;
}

bool is_scope(Dwarf_Die& die) {
  return dwarf_tag(&die) == DW_TAG_inlined_subroutine || dwarf_tag(&die) == DW_TAG_lexical_block;
}

const char* linkage_name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* name =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  return name != nullptr ? name
                         : dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_MIPS_linkage_name,
                                                                 &attribute));
}

// The linker's name says more only if it is qualified: Fortran adds an underscore to others.
std::string name_of(Dwarf_Die& function, const std::string& symbol = "") {
  const char *linked = linkage_name_of(function), *written = dwarf_diename(&function);
  std::string name = linked != nullptr ? plain_name(linked) : symbol;
  const bool is_qualified = name.find_first_of(":<") != std::string::npos;
  if (is_qualified || written == nullptr) return name;
  // The C library defines `munmap` as `__GI_munmap`, and exports an alias.
  return std::string_view(written).starts_with("__") && !symbol.empty() ? symbol
                                                                        : plain_name(written);
}

uint64_t number_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&die, name, &attribute), &number);
  return number;
}

std::optional<uint64_t> address_in(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Addr address = 0;
  if (dwarf_formaddr(dwarf_attr(&die, name, &attribute), &address) != 0) return std::nullopt;
  return address;
}

// DWARF 5 has its own names for what GNU had added to version 4.
std::optional<DebugInfo::Call> call_of(Dwarf_Die& die) {
  const bool is_gnus = dwarf_tag(&die) == DW_TAG_GNU_call_site;
  if (!is_gnus && dwarf_tag(&die) != DW_TAG_call_site) return std::nullopt;
  const auto after = address_in(die, is_gnus ? DW_AT_low_pc : DW_AT_call_return_pc);
  DebugInfo::Call call{after ? *after - 1 : address_in(die, DW_AT_call_pc).value_or(0)};
  Dwarf_Attribute attribute;
  Dwarf_Die callee;
  if (dwarf_formref_die(
          dwarf_attr(&die, is_gnus ? DW_AT_abstract_origin : DW_AT_call_origin, &attribute),
          &callee) == nullptr)
    return call;
  call.callee = name_of(callee);
  Dwarf_Addr base = 0, begin = 0, end = 0;
  if (dwarf_ranges(&callee, 0, &base, &begin, &end) > 0) call.callee_address = begin;
  return call;
}

}  // namespace

DebugInfo::DebugInfo(Dwarf* dwarf) {
  Dwarf_Die die, split;
  for (Dwarf_CU* unit = nullptr; dwarf != nullptr && dwarf_get_units(dwarf, unit, &unit, nullptr,
                                                                     nullptr, &die, &split) == 0;) {
    add_ranges(&die, unit_ranges_, units_.size());
    units_.push_back({die, split.addr != nullptr ? split : die});
  }
  unit_ranges_.sort();
}

DebugInfo::Unit* DebugInfo::unit_at(uint64_t address) {
  const auto* range = unit_ranges_.find(address);
  return range != nullptr ? &units_[range->item] : nullptr;
}

std::vector<Dwarf_Die> DebugInfo::scopes_at(uint64_t address) {
  Unit* unit = unit_at(address);
  if (unit == nullptr) return {};
  if (!unit->functions) {
    const auto add = [](Dwarf_Die* function, void* functions) -> int {
      add_ranges(function, *static_cast<AddressRanges<Dwarf_Die>*>(functions), *function);
      return DWARF_CB_OK;
    };
    dwarf_getfuncs(&unit->content, add, &unit->functions.emplace(), 0);
    unit->functions->sort();
  }
  const auto* function = unit->functions->find(address);
  if (function == nullptr) return {};
  for (std::vector scopes = {function->item};;) {
    std::vector<Dwarf_Die> children = children_of(scopes.back());
    const auto inner = std::ranges::find_if(
        children, [&](Dwarf_Die& die) { return is_scope(die) && dwarf_haspc(&die, address) > 0; });
    if (inner == children.end()) return scopes;
    scopes.push_back(*inner);
  }
}

std::vector<CodePlace> DebugInfo::frames_at(uint64_t address, const std::string& symbol) {
  CodePlace place{symbol};
  Unit* unit = unit_at(address);
  if (unit == nullptr) return {place};
  Dwarf_Line* line = dwarf_getsrc_die(&unit->die, address);
  if (const char* file = dwarf_linesrc(line, nullptr, nullptr)) {
    place.file = file;
    dwarf_lineno(line, &place.line);
  }
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit->die, &files, nullptr);
  std::vector<CodePlace> frames;
  std::vector<Dwarf_Die> scopes = scopes_at(address);
  for (; scopes.size() > 1; scopes.pop_back()) {
    Dwarf_Die& scope = scopes.back();
    if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) continue;
    frames.push_back({name_of(scope), place.file, place.line});
    const char* file = dwarf_filesrc(files, number_in(scope, DW_AT_call_file), nullptr, nullptr);
    place.file = file != nullptr ? file : "";
    place.line = file != nullptr ? static_cast<int>(number_in(scope, DW_AT_call_line)) : 0;
  }
  if (!scopes.empty()) place.function = name_of(scopes[0], symbol);
  frames.push_back(place);
  return frames;
}

std::optional<DebugInfo::Call> DebugInfo::call_at(uint64_t address) {
  for (const Dwarf_Die& scope : scopes_at(address)) {
    for (Dwarf_Die& die : children_of(scope)) {
      if (auto call = call_of(die); call && call->address == address) return call;
    }
  }
  return std::nullopt;
}

std::vector<DebugInfo::Call> DebugInfo::tail_calls_of(uint64_t function) {
  std::vector<Call> calls;
  std::vector<Dwarf_Die> scopes = scopes_at(function);
  scopes.resize(std::min<size_t>(scopes.size(), 1));
  while (!scopes.empty()) {
    std::vector<Dwarf_Die> children = children_of(scopes.back());
    scopes.pop_back();
    for (Dwarf_Die& die : children) {
      if (is_scope(die)) scopes.push_back(die);
      if (dwarf_hasattr(&die, DW_AT_call_tail_call) == 0 &&
          dwarf_hasattr(&die, DW_AT_GNU_tail_call) == 0)
        continue;
      if (const auto call = call_of(die)) calls.push_back(*call);
    }
  }
  return calls;
}

}  // namespace weft
#endif
