// The data of a page as one string that HTML can hold.
#pragma once

#include "emulator/write/html/page_data.hpp"

namespace weft {

// JSON, compressed with zlib. In base 64, no name from a trace can end the element that holds it.
std::string pack_page_data(const PageData& data);

}  // namespace weft
