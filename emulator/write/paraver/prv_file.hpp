// A .prv or .prv.gz, which all workers write together.
#pragma once

#include "emulator/files/output_file.hpp"
#include "emulator/trace/trace.hpp"

namespace weft {

struct Destination {
  fs::path folder;
  bool compresses = false;
};

class PrvFile {
 public:
  // `resources` is the header from there on.
  PrvFile(const Destination& destination, const std::string& view, int64_t date,
          std::string_view resources, Workers& workers = Workers::alone());

  // The bytes to append for some records, which may be left in `room`. Any thread may call it.
  std::string_view encode(std::string_view records, std::string& room) const;
  void append(std::string_view encoded) { file_.append(encoded); }
  bool compresses() const { return compresses_; }
  uint64_t size() const { return file_.size(); }
  // As in an OutputFile. The second returns its path.
  void seal(int64_t duration);
  fs::path publish() const;

 private:
  std::string header(int64_t duration) const;

  bool compresses_, is_first_;
  int64_t date_;
  OutputFile file_;
};

}  // namespace weft
