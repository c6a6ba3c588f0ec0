// Sends structured values between workers, which all run the same program.
#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/memory.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/tuple.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "emulator/workers/workers.hpp"

namespace cereal {

template <class Archive, class Plain>
requires std::is_class_v<Plain> && std::is_trivially_copyable_v<Plain> &&
    std::is_aggregate_v<Plain> && std::is_copy_assignable_v<Plain>
void serialize(Archive& archive, Plain& plain) { archive(binary_data(&plain, sizeof plain)); }

}  // namespace cereal

namespace weft {

// Gives `take` each worker's number and value in turn, unless that is an empty range.
template <class Value>
void gather(Workers& workers, Workers::To to, const Value& own, auto take) {
  std::ostringstream out;
  bool has_content = true;
  if constexpr (std::ranges::range<Value>) has_content = !own.empty();
  if (has_content) cereal::BinaryOutputArchive{out}(own);
  std::vector<std::string> texts = workers.tell(to, out.view());
  for (uint32_t worker = 0; worker < texts.size(); ++worker) {
    if (texts[worker].empty()) continue;
    std::istringstream in(std::move(texts[worker]));
    Value value;
    cereal::BinaryInputArchive{in}(value);
    take(worker, value);
  }
}

// The first worker's sums take in those of the others, in turn.
template <class Sums>
Sums merged_on_first(Sums sums, Workers& workers) {
  if (workers.is_alone()) return sums;
  Sums own = workers.is_first() ? Sums() : std::exchange(sums, {});
  gather(workers, Workers::To::first, own, [&](uint32_t worker, Sums& theirs) {
    if (worker > 0) sums.merge(theirs);
  });
  return sums;
}

}  // namespace weft
