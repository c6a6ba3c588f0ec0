// What the pages are made of: the files beside this one, and users' text made safe.
#pragma once

#include <absl/strings/str_replace.h>

#include "emulator/text/text.hpp"

namespace weft::html {

// As the build embeds them.
extern const char *page, *style, *script, *scaling_page;

inline std::string escaped(std::string_view text) {
  return absl::StrReplaceAll(printable(text),
                             {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}});
}

}  // namespace weft::html
