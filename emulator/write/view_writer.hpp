// What the pipeline needs of a writer of one Paraver trace.
#pragma once

#include <filesystem>
#include <memory>

#include "emulator/write/prv_text.hpp"

namespace weft {

class ViewWriter {
 public:
  // A window's records, on their way to the file.
  class Part {
   public:
    virtual ~Part() = default;
    virtual void format() = 0;  // May run beside anything else.
    PrvText text;
  };

  virtual ~ViewWriter() = default;

  virtual std::unique_ptr<Part> make_part() const = 0;
  // Moves finished records into a part that this writer made. False if there were none.
  virtual bool take(Part& part) = 0;
  virtual void write(const Part& part) = 0;
  // Writes the other files, and returns the path of the .prv.
  virtual std::filesystem::path finish(int64_t duration) = 0;
};

}  // namespace weft
