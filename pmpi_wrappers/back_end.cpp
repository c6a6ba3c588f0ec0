#include "pmpi_wrappers/back_end.hpp"

namespace weft::pmpi {

#define WEFT_BACK_END(name)      \
  namespace name {               \
  extern const BackEnd back_end; \
  }
#include "back_ends.inc"
#undef WEFT_BACK_END

const BackEnd* back_end_for(const platform::Abi& abi) {
#define WEFT_BACK_END(name) \
  if (name::back_end.abi == &abi) return &name::back_end;
#include "back_ends.inc"
#undef WEFT_BACK_END
  return nullptr;
}

}  // namespace weft::pmpi
