// Reads an OTF2 archive through its library.
#pragma once

#include <functional>
#include <memory>

#include "emulator/files/input_file.hpp"
#include "emulator/read/otf2/library.hpp"
#include "emulator/read/otf2/records.hpp"

namespace weft::otf2 {

// What only the reading of events needs of the definitions.
struct Vocabulary {
  // In nanoseconds from the archive's start.
  int64_t time_of(uint64_t ticks) const;

  uint64_t ticks_a_second = 0, first_tick = 0;
  Definitions::ById<std::string> strings;
  Definitions::ById<std::vector<uint32_t>> metric_classes;
  Definitions::ById<Parameter> parameters;
  Definitions::ById<int64_t> sample_periods;  // In nanoseconds, of the generators that count time.
};

// Runs a callback of the library's, through which no exception may pass.
struct Callbacks {
  OTF2_CallbackCode guard(const auto& work) {
    try {
      work();
      return OTF2_CALLBACK_SUCCESS;
    } catch (...) {
      failure = std::current_exception();
      return OTF2_CALLBACK_INTERRUPT;
    }
  }
  void rethrow() const {
    if (failure) std::rethrow_exception(failure);
  }
  std::exception_ptr failure;
};

// Failures are Refusals that name the file.
class Archive {
 public:
  explicit Archive(const fs::path& anchor);

  const Definitions& definitions() const { return definitions_; }
  // With the location's ids and clock made the archive's.
  void read_events(const Location& location, const std::function<void(const Record&)>& take);

 private:
  void read_definitions();
  void read_local_definitions();
  fs::path file_of(const Location& location, std::string_view suffix) const;
  void check_end(const fs::path& file) const;
  void check(bool succeeded, const fs::path& file) const;

  fs::path anchor_;
  Otf2Errors errors_;
  std::unique_ptr<OTF2_Reader, OTF2_ErrorCode (*)(OTF2_Reader*)> reader_{nullptr,
                                                                         OTF2_Reader_Close};
  Definitions definitions_;
  Vocabulary vocabulary_;
  bool has_plain_files_ = true;
};

}  // namespace weft::otf2
