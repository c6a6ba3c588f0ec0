// Looks addresses up in a binary's symbols and debug information.
#pragma once

#include <memory>
#include <string>

#include "emulator/trace/anomalies.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace weft {

class Symbols {
 public:
  // A file that is gone, or not the one that ran, is remarked on and gives no names.
  Symbols(const std::string& path, const std::string& build_id, Anomalies& anomalies);

  struct Place {
    std::string function, file;  // Empty where unknown.
    int line = 0;
  };
  // The address is the binary's own, before it was moved in memory.
  Place find(uint64_t address) const;
  // The same for a call that starts an OpenMP construct, with the line of its directive.
  Place find_construct(uint64_t address) const;

 private:
  std::shared_ptr<Dwfl> session_;
  Dwfl_Module* module_ = nullptr;
};

}  // namespace weft
