#include "pmpi_wrappers/back_end.hpp"

#include <atomic>

namespace weft::pmpi {

#define WEFT_BACK_END(abi)       \
  namespace abi {                \
  extern const BackEnd back_end; \
  }
#include "back_ends.inc"
#undef WEFT_BACK_END

const BackEnd* fitting_back_end() {
  static std::atomic<const BackEnd*> chosen;
#define WEFT_BACK_END(abi) \
  if (chosen == nullptr && abi::back_end.fits()) chosen = &abi::back_end;
#include "back_ends.inc"
#undef WEFT_BACK_END
  return chosen;
}

}  // namespace weft::pmpi
