// Reads the symbols and the debug information of a binary, and of its separate debug file.
#pragma once

#include <memory>

#include "emulator/trace/code_places.hpp"

namespace weft {

class BinaryFile {
 public:
  static const bool is_supported;  // By this build.
  // Null if it cannot be read.
  static std::shared_ptr<BinaryFile> open(const std::string& path);

  virtual ~BinaryFile() = default;
  virtual std::string build_id() const = 0;
  // Only a query for tail calls may get no frame.
  virtual std::vector<CodePlace> find(const PlaceQuery& query) = 0;
};

}  // namespace weft
