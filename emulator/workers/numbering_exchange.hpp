// Numbering::agree, apart because the packing is slow to compile.
#pragma once

#include "emulator/workers/numbering.hpp"
#include "emulator/workers/packing.hpp"

namespace weft {

template <class Name>
void Numbering<Name>::agree(Workers& workers) {
  is_shared_ = !workers.is_alone();
  if (!is_shared_) return;
  const std::vector<Name> fresh(own_.names.begin() + std::ssize(common_of_), own_.names.end());
  gather(workers, Workers::To::all, fresh, [&](uint32_t worker, const std::vector<Name>& names) {
    for (const Name& name : names) {
      const uint32_t number = common_.add(name);
      if (worker == workers.index()) common_of_.push_back(number);
    }
  });
}

}  // namespace weft
