// Numbers the places that an archive names, with their callers, as Trace::named_sites.
#pragma once

#include "emulator/read/otf2/records.hpp"
#include "emulator/trace/trace.hpp"

namespace weft::otf2 {

// Each gives an address, or 0 for none.
class SiteNames {
 public:
  explicit SiteNames(const Definitions& definitions) : definitions_(definitions) {}

  // Somewhere in a function, or at a place in it. A function's first line is not that of its calls.
  uint64_t in_function(uint32_t region, uint32_t place, uint64_t caller);
  uint64_t of_context(uint32_t context);
  // From a name such as "!$omp parallel @heat.c:30".
  uint64_t of_construct(uint32_t region);

  std::vector<NamedSite> sites;

 private:
  const Definitions& definitions_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint64_t>, uint64_t> addresses_;
  Definitions::ById<uint64_t> of_contexts_, of_constructs_;
  std::vector<size_t> depths_{0};  // By address.
};

}  // namespace weft::otf2
