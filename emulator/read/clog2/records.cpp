#include "emulator/read/clog2/records.hpp"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <cmath>

namespace weft::clog2 {

bool has_signature(const fs::path& path) {
  std::array<std::byte, 5> start{};
  return text_of(InputFile(path).read(0, start)) == version.substr(0, start.size());
}

File::File(const fs::path& path) : path(path) {
  std::array<std::byte, preamble_size> preamble{};
  const bool is_whole = InputFile(path).read(0, preamble).size() == preamble.size();
  const std::vector<std::string> words = absl::StrSplit(std::string(text_of(preamble)), '\0');
  if (!words[0].starts_with("CLOG-")) throw Refusal("{} is not a CLOG2 file", path.string());
  if (!is_whole) throw Refusal("{} is cut inside its preamble", path.string());
  if (words[0] != version)
    throw Refusal("{} has version {}, and weft reads {}", path.string(), words[0].substr(0, 20),
                  version);
  // Keys and values take turns, in a fixed order.
  if (words.size() < 11 || !absl::SimpleAtoi(words[6], &block_size_) ||
      !absl::SimpleAtoi(words[10], &ranks) || block_size_ < header_size || block_size_ > 1 << 30 ||
      ranks < 1)
    throw Refusal("{} has a damaged preamble", path.string());
  is_big_endian = words[2].starts_with("TRUE");
  is_merged = words[4].starts_with("TRUE");
}

bool File::read(Anomalies& anomalies, const std::function<void(const Record&)>& take) const {
  const InputFile file(path);
  std::vector<std::byte> room(std::min(block_size_, file.size()));
  for (uint64_t offset = preamble_size; offset < file.size(); offset += block_size_) {
    const Bytes block = file.read(offset, room);
    for (Bytes rest = block;;) {
      const auto type = static_cast<uint32_t>(
          rest.size() >= header_size ? Record{rest, is_big_endian}.type() : Type::end_log);
      const bool is_damaged =
          type >= types.size() ||
          (rest.size() >= header_size && !(std::abs(Record{rest, is_big_endian}.time()) < 1e9));
      if (is_damaged || rest.size() < types[type].size) {
        anomalies.add(Anomaly::damaged_file,
                      fmt::format("{}: the record at offset {} is {}; those from there on are lost",
                                  path.string(), offset + block.size() - rest.size(),
                                  is_damaged ? "damaged" : "cut"));
        return false;
      }
      const Record record{rest.first(types[type].size), is_big_endian};
      if (record.type() == Type::end_log) return true;
      if (record.type() == Type::end_block) break;
      take(record);
      rest = rest.subspan(record.bytes.size());
    }
  }
  if (is_merged)
    anomalies.add(Anomaly::damaged_file,
                  fmt::format("{} is cut at offset {}", path.string(), file.size()));
  return false;
}

std::string format_cargo(std::string_view format, const Record& record) {
  Record cargo{record.bytes.subspan(32), true};
  std::string text;
  const auto take = [&]<class Number>(Number value) {
    value = cargo.at<Number>(0);
    cargo.bytes = cargo.bytes.subspan(std::min(sizeof value, cargo.bytes.size()));
    return value;
  };
  for (size_t i = 0; i < format.size(); ++i) {
    switch (format[i] == '%' && i + 1 < format.size() ? format[++i] : 0) {
      case 'h':
        text += std::to_string(take(int16_t{}));
        break;
      case 'd':
        text += std::to_string(take(int32_t{}));
        break;
      case 'l':
        text += std::to_string(take(int64_t{}));
        break;
      case 'x':
        text += fmt::format("{:x}", take(uint32_t{}));
        break;
      case 'X':
        text += fmt::format("{:x}", take(uint64_t{}));
        break;
      case 'e':
        text += fmt::to_string(take(float{}));
        break;
      case 'E':
        text += fmt::to_string(take(double{}));
        break;
      case 's': {
        const size_t stated = take(uint16_t{}), length = std::min(stated, cargo.bytes.size());
        text += text_of(cargo.bytes.first(length));
        cargo.bytes = cargo.bytes.subspan(length);
        break;
      }
      default:
        text += format[i];
    }
  }
  return text;
}

// A crashed process's file does not name them, and MPE misnames some.
std::string built_in_state(int32_t id) {
  static const std::vector<std::string> names = absl::StrSplit(
      "Allgather Allgatherv Allreduce Alltoall Alltoallv Barrier Bcast Gather Gatherv Op_create "
      "Op_free Reduce_scatter Reduce Scan Scatter Scatterv Attr_delete Attr_get Attr_put "
      "Comm_compare Comm_create Comm_dup Comm_free Comm_group Comm_rank Comm_remote_group "
      "Comm_remote_size Comm_size Comm_split Comm_test_inter Group_compare Group_difference "
      "Group_excl Group_free Group_incl Group_intersection Group_rank Group_range_excl "
      "Group_range_incl Group_size Group_translate_ranks Group_union Intercomm_create "
      "Intercomm_merge Keyval_create Keyval_free Abort Error_class Errhandler_create "
      "Errhandler_free Errhandler_get Error_string Errhandler_set Get_processor_name Initialized "
      "Wtick Wtime Address Bsend Bsend_init Buffer_attach Buffer_detach Cancel Request_free "
      "Recv_init Send_init Get_elements Get_count Ibsend Iprobe Irecv Irsend Isend Issend Pack "
      "Pack_size Probe Recv Rsend Rsend_init Send Sendrecv Sendrecv_replace Ssend Ssend_init "
      "Start Startall Test Testall Testany Test_cancelled Testsome Type_commit Type_contiguous "
      "Type_extent Type_free Type_hindexed Type_hvector Type_indexed Type_lb Type_size "
      "Type_struct Type_ub Type_vector Unpack Wait Waitall Waitany Waitsome Cart_coords "
      "Cart_create Cart_get Cart_map Cart_shift Cartdim_get Dims_create Graph_create Graph_get "
      "Graph_map Graph_neighbors Graph_neighbors_count Graphdims_get Topo_test Recv_idle "
      "Cart_rank Cart_sub - - File_open File_close File_delete File_set_size File_preallocate "
      "File_get_size File_get_group File_get_amode File_set_info File_get_info File_set_view "
      "File_get_view File_read_at File_read_at_all File_write_at File_write_at_all File_iread_at "
      "File_iwrite_at File_read File_read_all File_write File_write_all File_iread File_iwrite "
      "File_seek File_get_position File_get_byte_offset File_read_shared File_write_shared "
      "File_iread_shared File_iwrite_shared File_read_ordered File_write_ordered File_seek_shared "
      "File_get_position_shared File_read_at_all_begin File_read_at_all_end "
      "File_write_at_all_begin File_write_at_all_end File_read_all_begin File_read_all_end "
      "File_write_all_begin File_write_all_end File_read_ordered_begin File_read_ordered_end "
      "File_write_ordered_begin File_write_ordered_end File_get_type_extent Register_datarep "
      "File_set_atomicity File_get_atomicity File_sync - Accumulate Alloc_mem Free_mem Get Put "
      "Win_complete Win_create Win_fence Win_free Win_get_group Win_get_name Win_lock Win_post "
      "Win_set_name Win_start Win_test Win_unlock Win_wait - - Comm_spawn Comm_spawn_multiple "
      "Comm_get_parent Comm_accept Comm_connect Comm_disconnect Comm_join Comm_set_name "
      "Comm_get_name Open_port Close_port Lookup_name Publish_name Unpublish_name "
      "Dist_graph_create_adjacent Dist_graph_create - Dist_graph_neighbors Mprobe Mrecv Improbe "
      "Imrecv Comm_create_group - Comm_idup Comm_dup_with_info Comm_set_info Comm_get_info ",
      ' ', absl::SkipEmpty());
  return id >= 0 && id < std::ssize(names) && names[id] != "-" ? "MPI_" + names[id] : "";
}

}  // namespace weft::clog2
