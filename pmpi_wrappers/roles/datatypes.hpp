// The roles of calls that make datatypes. Sizes are recorded here, so that a send need not ask.
#pragma once

#include <algorithm>
#include <utility>

#include "pmpi_wrappers/roles/facts.hpp"

namespace weft::pmpi::WEFT_ABI {

void define_predefined_types();
void define_type(MPI_Datatype type, std::string_view name = {});
void note_bounds(MPI_Datatype type);
void define_contents(MPI_Datatype whole, const MPI_Datatype* parts);

struct Base {
  MPI_Datatype type;
};
struct Order {
  int order;
};
template <class Number>
struct Blocks {
  const MPI_Datatype* types;
  const Number* counts;
  int64_t length;
};
template <class Number>
Blocks(const MPI_Datatype*, const Number*, int64_t) -> Blocks<Number>;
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

// A struct's signature needs all its blocks. That of any other type follows from its size.
template <class Number>
void note_argument(Blocks<Number> blocks) {
  for (MPI_Datatype type : std::span(blocks.types, note_list(blocks.length)))
    note_argument(Base{type});
  int64_t count = 0;
  for (int64_t i = 0; i < blocks.length; ++i) {
    count += blocks.counts[i];
    if (i + 1 == blocks.length || blocks.types[i + 1] != blocks.types[i])
      append_fact(event::TypeRun{id_of(blocks.types[i]), std::exchange(count, 0)});
  }
}

template <class Number>
void note_argument(List<Number> list) {
  for (const Number number : std::span(list.numbers, note_list(list.length))) note_argument(number);
}

auto NewType(const MPI_Datatype* made, auto... arguments) {
  return OnSuccess{[=] {
    (note_argument(arguments), ...);
    note_bounds(*made);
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
