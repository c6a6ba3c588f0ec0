#ifdef WEFT_HAS_OTF2
#include "emulator/read/otf2/archive.hpp"

#include <algorithm>

#include "emulator/text/refusal.hpp"

namespace weft::otf2 {
namespace {

// The library trusts the number of properties. A wrong one takes it many seconds, or overruns its
// heap. The layout is that of OTF2_AnchorFile_Load.
void check_anchor(const fs::path& anchor) {
  constexpr std::string_view magic("OTF2\0", 5);
  constexpr size_t order_at = 1, magic_at = 2, version_at = 7, strings_at = 46, strings = 3;
  constexpr char little_endian = 0x42;
  std::vector<std::byte> room(OTF2_CHUNK_SIZE_MIN);
  const std::string_view text = text_of(InputFile(anchor).read(0, room));
  if (text.size() < strings_at || text.substr(magic_at, magic.size()) != magic)
    throw Refusal("{} is not the anchor file of an OTF2 archive", anchor.string());
  if (static_cast<uint8_t>(text[version_at]) < 2) return;
  std::string_view rest = text.substr(strings_at);
  for (size_t i = 0; i < strings; ++i)
    rest.remove_prefix(std::min(rest.find('\0'), rest.size() - 1) + 1);
  const auto properties = load<uint32_t>(bytes_of(rest));
  if ((text[order_at] == little_endian ? properties : __builtin_bswap32(properties)) > rest.size())
    throw Refusal("{} is damaged: it counts more properties than it holds", anchor.string());
}

}  // namespace

int64_t Vocabulary::time_of(uint64_t ticks) const {
  const __int128 since = static_cast<__int128>(ticks) - first_tick;
  constexpr __int128 farthest = INT64_MAX / 8;
  return static_cast<int64_t>(std::clamp(
      (since * 1'000'000'000 + ticks_a_second / 2) / ticks_a_second, -farthest, farthest));
}

Archive::Archive(const fs::path& anchor) : anchor_(anchor) {
  check_anchor(anchor);
  reader_.reset(OTF2_Reader_Open(anchor.c_str()));
  check(reader_ != nullptr, anchor);
  OTF2_FileSubstrate substrate{};
  check(OTF2_Reader_SetSerialCollectiveCallbacks(reader_.get()) == OTF2_SUCCESS &&
            OTF2_Reader_GetFileSubstrate(reader_.get(), &substrate) == OTF2_SUCCESS,
        anchor);
  has_plain_files_ = substrate == OTF2_SUBSTRATE_POSIX;
  read_definitions();
  for (const Location& location : definitions_.locations)
    check(OTF2_Reader_SelectLocation(reader_.get(), location.id) == OTF2_SUCCESS, anchor);
  check(OTF2_Reader_OpenEvtFiles(reader_.get()) == OTF2_SUCCESS, anchor);
  read_local_definitions();
}

fs::path Archive::file_of(const Location& location, std::string_view suffix) const {
  return anchor_.parent_path() / anchor_.stem() / fmt::format("{}{}", location.id, suffix);
}

void Archive::check(bool succeeded, const fs::path& file) const {
  if (!succeeded)
    throw Refusal("cannot read {}: the OTF2 library says: {}", file.string(),
                  errors_.first().empty() ? "it is not valid" : errors_.first());
}

// The library would take whatever lies in its buffer for the rest of a file that is cut.
void Archive::check_end(const fs::path& file) const {
  if (!has_plain_files_) return;
  constexpr std::string_view end_marks = "\x02\x01";
  const InputFile input(file);
  std::array<std::byte, end_marks.size()> end{};
  if (input.size() < end.size() || text_of(input.read(input.size() - end.size(), end)) != end_marks)
    throw Refusal("{} is cut: it lacks the marks that end a file of OTF2", file.string());
}

// They map a location's ids and its clock. An archive has them for every location, or for none.
void Archive::read_local_definitions() {
  const auto has_file = [&](const Location& location) {
    return !has_plain_files_ || fs::exists(file_of(location, ".def"));
  };
  if (std::ranges::none_of(definitions_.locations, has_file)) return;
  check(OTF2_Reader_OpenDefFiles(reader_.get()) == OTF2_SUCCESS, anchor_);
  for (const Location& location : definitions_.locations) {
    if (!location.is_thread || location.events == 0) continue;
    const fs::path file = file_of(location, ".def");
    check_end(file);
    OTF2_DefReader* definitions = OTF2_Reader_GetDefReader(reader_.get(), location.id);
    uint64_t count = 0;
    check(definitions != nullptr && OTF2_Reader_ReadAllLocalDefinitions(reader_.get(), definitions,
                                                                        &count) == OTF2_SUCCESS,
          file);
    OTF2_Reader_CloseDefReader(reader_.get(), definitions);
  }
  OTF2_Reader_CloseDefFiles(reader_.get());
}

}  // namespace weft::otf2
#endif
