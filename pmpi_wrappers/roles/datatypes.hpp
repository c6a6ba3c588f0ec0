// The roles of calls that make datatypes. Sizes are recorded here, so that a send need not ask.
#pragma once

#include <algorithm>

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

void define_predefined_types();
void define_type(MPI_Datatype type, std::string_view name = {});
void define_contents(MPI_Datatype whole, const MPI_Datatype* parts);

struct Base {
  MPI_Datatype type;
};
struct Order {
  int order;
};
struct Bases {
  const MPI_Datatype* types;
  int64_t length;
};
template <class Number>
struct List {
  const Number* numbers;
  int64_t length;
};
template <class Number>
List(const Number*, int64_t) -> List<Number>;

inline void note_argument(int64_t number) { append_fact(event::TypeNumber{number}); }
inline void note_argument(Base base) { append_fact(event::TypeBase{id_of(base.type)}); }
inline void note_argument(Order order) { note_argument(order.order == MPI_ORDER_C ? 0 : 1); }

// A list can have millions of items. Its first few show its pattern.
inline int64_t note_list(int64_t length) {
  const int64_t recorded = std::min<int64_t>(length, 64);
  append_fact(event::TypeList{length, recorded});
  return recorded;
}

inline void note_argument(Bases bases) {
  for (MPI_Datatype type : std::span(bases.types, note_list(bases.length)))
    note_argument(Base{type});
}

template <class Number>
void note_argument(List<Number> list) {
  for (const Number number : std::span(list.numbers, note_list(list.length))) note_argument(number);
}

auto NewType(const MPI_Datatype* made, auto... arguments) {
  return OnSuccess{[=] {
    (note_argument(arguments), ...);
    define_type(*made);
  }};
}

// A handle that may be new to the trace, though the datatype is not.
inline auto FoundType(const MPI_Datatype* type) {
  return OnSuccess{[=] { define_type(*type); }};
}

inline auto FoundContents(MPI_Datatype whole, const MPI_Datatype* parts) {
  return OnSuccess{[=] { define_contents(whole, parts); }};
}

}  // namespace weft::pmpi::WEFT_ABI
