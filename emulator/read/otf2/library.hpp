// What reading and writing need alike of the OTF2 library.
#pragma once

#include <otf2/otf2.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <string>

namespace weft {

// Takes the library's errors while it lives. Return codes are not enough: none tells that the last
// write to a file has failed.
class Otf2Errors {
 public:
  Otf2Errors() { OTF2_Error_RegisterCallback(note, this); }
  Otf2Errors(const Otf2Errors&) = delete;
  Otf2Errors& operator=(const Otf2Errors&) = delete;
  ~Otf2Errors() { OTF2_Error_RegisterCallback(nullptr, nullptr); }

  const std::string& first() const { return first_; }

 private:
  // The failing function returns what this does. The library must not learn of any other failed
  // write either, since it then frees the file's buffer twice (otf2_file_write_buffered).
  static OTF2_ErrorCode note(void* self, const char* /*file*/, uint64_t /*line*/,
                             const char* function, OTF2_ErrorCode code, const char* /*format*/,
                             va_list /*values*/) {
    const bool is_write = std::string_view(function) == "otf2_file_posix_write";
    std::string& first = static_cast<Otf2Errors*>(self)->first_;
    if (code > OTF2_SUCCESS && first.empty())
      first = is_write ? std::strerror(errno) : OTF2_Error_GetDescription(code);
    return is_write ? OTF2_SUCCESS : code;
  }

  std::string first_;
};

// By mpi::Semantics::operation.
struct Otf2Operation {
  std::string_view name;
  OTF2_CollectiveOp number;
};
#define WEFT_ROW(name, number) \
  Otf2Operation { #name, OTF2_COLLECTIVE_OP_##number }
inline constexpr std::array otf2_operations = {WEFT_ROW(Barrier, BARRIER),
                                               WEFT_ROW(Bcast, BCAST),
                                               WEFT_ROW(Gather, GATHER),
                                               WEFT_ROW(Gatherv, GATHERV),
                                               WEFT_ROW(Scatter, SCATTER),
                                               WEFT_ROW(Scatterv, SCATTERV),
                                               WEFT_ROW(Allgather, ALLGATHER),
                                               WEFT_ROW(Allgatherv, ALLGATHERV),
                                               WEFT_ROW(Alltoall, ALLTOALL),
                                               WEFT_ROW(Alltoallv, ALLTOALLV),
                                               WEFT_ROW(Alltoallw, ALLTOALLW),
                                               WEFT_ROW(Allreduce, ALLREDUCE),
                                               WEFT_ROW(Reduce, REDUCE),
                                               WEFT_ROW(Reduce_scatter, REDUCE_SCATTER),
                                               WEFT_ROW(Reduce_scatter_block, REDUCE_SCATTER_BLOCK),
                                               WEFT_ROW(Scan, SCAN),
                                               WEFT_ROW(Exscan, EXSCAN)};
#undef WEFT_ROW

}  // namespace weft
