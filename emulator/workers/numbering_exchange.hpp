// Numbering::agree, apart because the packing is slow to compile.
#pragma once

#include "emulator/workers/numbering.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {

template <class Name, class Id>
void Numbering<Name, Id>::agree(Workers& workers) {
  if (workers.is_alone()) return;
  common_of_.resize(workers.count());
  const std::vector<Name> fresh(
      own_.names.begin() + shared_from_ + std::ssize(common_of_[workers.index()]),
      own_.names.end());
  gather(workers, Workers::To::all, fresh, [&](uint32_t worker, const std::vector<Name>& names) {
    for (const Name& name : names) common_of_[worker].push_back(Id{common_.add(name)});
  });
}

}  // namespace weft
