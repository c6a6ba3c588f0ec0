#include "emulator/write/paraver/prv_file.hpp"

#include <zlib.h>

#include "emulator/files/output_target.hpp"
#include "emulator/write/paraver/prv_text.hpp"

namespace weft {
namespace {

// Members of a gzip file follow each other, so each can be made apart.
void gzip(std::string_view text, int level, std::string& member) {
  constexpr int gzip_window = 16 + MAX_WBITS, memory_level = 8;
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, gzip_window, memory_level, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc();
  member.resize(deflateBound(&stream, text.size()));
  stream.next_in = reinterpret_cast<const Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(member.data());
  stream.avail_out = member.size();
  deflate(&stream, Z_FINISH);
  member.resize(stream.total_out);
  deflateEnd(&stream);
}

}  // namespace

PrvFile::PrvFile(const Destination& destination, const std::string& view, int64_t date,
                 std::string_view resources, Workers& workers)
    : compresses_(destination.compresses),
      is_first_(workers.is_first()),
      date_(date),
      file_(destination.folder / (view + (compresses_ ? ".prv.gz" : ".prv")),
            OutputFile::Access::random, workers) {
  std::string room;
  append(is_first_ ? header(0).append(encode(resources, room)) : "");
}

// It is stored, not compressed, so that its length does not depend on the duration either.
std::string PrvFile::header(int64_t duration) const {
  std::string text = prv_header(date_, duration);
  if (compresses_) gzip(std::string(text), Z_NO_COMPRESSION, text);
  return text;
}

std::string_view PrvFile::encode(std::string_view records, std::string& room) const {
  if (!compresses_ || records.empty()) return records;
  std::string member;
  room.clear();
  for (constexpr size_t most = 1 << 30; !records.empty();
       records.remove_prefix(std::min(most, records.size()))) {
    gzip(records.substr(0, most), Z_BEST_SPEED, member);
    room += member;
  }
  return room;
}

void PrvFile::seal(int64_t duration) {
  if (is_first_) file_.write_at(0, header(duration));
  file_.seal();
}

fs::path PrvFile::publish() const {
  file_.publish();
  // The other form, from an earlier conversion, must not be read with this one's labels.
  fs::path other = file_.path();
  if (is_first_) remove_stale_output(compresses_ ? other.replace_extension() : other += ".gz");
  return file_.path();
}

}  // namespace weft
