// Follows what a thread has open or has last set, outside MPI: regions, OpenMP's constructs, and
// its CPU.
#pragma once

#include "tracer/ledger/script.hpp"

namespace weft::ledger {

class Marks {
 public:
  // False if it does not know what the event means for later ones.
  bool take(const Origin& at, const format::Record& record);
  void write(Script& script) const;

 private:
  enum Stack : uint8_t {
    region,
    critical,
    construct,
    task,
    taskgroup,
    lock,
    file,
    flush,
    cpu,
    block,
    stacks
  };
  enum Latest : uint8_t { binding, allowed, seen, latests };

  struct Open {
    Origin at;
    size_t begin;  // In the stack's records.
  };
  struct OpenMarks {
    Vector<Open> marks;
    Records records;
    size_t too_deep = 0;
  };
  struct Last {
    Origin at;
    Records record;
  };

  bool push(Stack stack, const Origin& at, const format::Record& record);
  bool pop(Stack stack);
  static bool set(Last& last, const Origin& at, const format::Record& record);

  std::array<OpenMarks, stacks> open_;
  std::array<Last, latests> latest_;
  Map<uint32_t, Last> values_;  // By the checksum of the name.
  Last site_;                   // Of the construct that comes next.
};

}  // namespace weft::ledger
