#include "emulator/sites/plain_name.hpp"

#include <absl/strings/str_replace.h>
#include <cxxabi.h>

#include <memory>
#include <regex>

namespace weft {
namespace {

constexpr size_t none = std::string::npos;

// The bracket that closes the one at `open`.
size_t closing_of(std::string_view name, size_t open) {
  const char opener = name[open], closer = opener == '<' ? '>' : ')';
  for (size_t at = open, depth = 0; at < name.size(); ++at) {
    depth += name[at] == opener ? 1 : 0;
    if (name[at] == closer && --depth == 0) return at;
  }
  return none;
}

void drop_default_arguments(std::string& name) {
  for (const std::string_view argument :
       {", std::allocator<", ", std::char_traits<", ", std::less<", ", std::default_delete<",
        ", std::equal_to<", ", std::hash<"}) {
    for (size_t at = 0; (at = name.find(argument, at)) != none;) {
      const size_t end = closing_of(name, at + argument.size() - 1);
      if (end == none) return;
      // std::less is an argument like any other in the program's own templates.
      const bool is_last = name.find_first_not_of(' ', end + 1) == name.find('>', end + 1);
      size_t open = at;
      for (int depth = 1; depth > 0 && open-- > 0;)
        depth += (name[open] == '>' ? 1 : 0) - (name[open] == '<' ? 1 : 0);
      const size_t before = open != none ? name.find_last_of(" <(", open - 1) : none;
      if (is_last && name.compare(before + 1, 5, "std::") == 0) {
        name.erase(at, end + 1 - at);
      } else {
        ++at;
      }
    }
  }
}

// "void ns::f<int>(int) const::{lambda(int)#1}::operator()(int)" has a result before the name, and
// parameters after each function in it.
std::string without_signature(std::string_view name) {
  constexpr std::string_view word = "operator";
  std::string plain;
  for (size_t at = 0; at < name.size();) {
    size_t end = at + 1;
    if (name.substr(at).starts_with(word) && (plain.empty() || plain.back() == ':')) {
      end = name.find('(', at + word.size() + 1);
    } else if (name[at] == '<' || name[at] == '(') {
      end = closing_of(name, at);
      if (end != none) ++end;
    } else if (name[at] == ' ') {
      plain.clear();
      ++at;
      continue;
    }
    if (name[at] != '(') plain += name.substr(at, end - at);
    if (name[at] == '(' && end < name.size() && name[end] == ' ' &&
        (name.substr(end).starts_with(" const") || name[end + 1] == '&'))
      end = name.find("::", end);
    at = end;
  }
  return plain;
}

// Nobody has written those of the library's inner workings, and they fill whole lines.
void drop_long_arguments(std::string& name) {
  constexpr size_t longest = 80;
  if (name.size() <= longest || !is_of_cpp_library(name)) return;
  for (size_t open = 0; (open = name.find('<', open)) != none; ++open) {
    const size_t end = closing_of(name, open);
    if (end == none) return;
    name.replace(open + 1, end - open - 1, "...");
  }
}

std::string plain_cpp_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!demangled) return symbol;
  std::string name =
      without_signature(absl::StrReplaceAll(demangled.get(), {{"(anonymous namespace)::", ""},
                                                              {"[abi:cxx11]", ""},
                                                              {"std::__cxx11::", "std::"},
                                                              {"std::__1::", "std::"}}));
  drop_default_arguments(name);
  name = absl::StrReplaceAll(name, {{" >", ">"}, {"}::operator()", "}"}});
  name = absl::StrReplaceAll(name, {{"std::basic_string<char>", "std::string"}});
  drop_long_arguments(name);
  return name;
}

}  // namespace

std::string plain_name(std::string_view symbol) {
  // ".constprop.0", ".cold", "._omp_fn.1" and "@GLIBC_2.2.5" come after the name.
  std::string name(symbol.substr(0, symbol.find_first_of(".@", 1)));
  constexpr size_t longest = 2000;
  if (name.size() > longest) return name.substr(0, longest);
  if (name.starts_with("_Z")) return plain_cpp_name(name);
  // As gfortran and flang spell a module's procedure. Intel's "_mp_" is in plain names too.
  static const std::regex in_module(R"(__([a-z]\w*?)_MOD_(\w+)|_QM([a-z0-9_]+)P([a-z0-9_]+))");
  std::smatch parts;
  if (!std::regex_match(name, parts, in_module)) return name;
  return parts.format("$1$3::$2$4");
}

}  // namespace weft
