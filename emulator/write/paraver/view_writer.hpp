// What the pipeline needs of a writer of one Paraver trace.
#pragma once

#include "emulator/order/time_order.hpp"
#include "emulator/write/paraver/prv_file.hpp"
#include "emulator/write/paraver/prv_text.hpp"
#include "emulator/write/paraver/view_folder.hpp"

namespace weft {

// Its file is shared by the workers that it was made with, so `write` waits for them too.
class ViewWriter {
 public:
  // A round's records, on their way to the file.
  class Part {
   public:
    virtual ~Part() = default;

   protected:
    TimeOrder order;
    PrvText text;

   private:
    friend class ViewWriter;
    virtual void make_text() = 0;
    std::string room_;
    std::string_view encoded_;
  };

  template <class... Arguments>
  explicit ViewWriter(Arguments&&... of_the_file) : prv(std::forward<Arguments>(of_the_file)...) {}
  virtual ~ViewWriter() = default;

  virtual std::unique_ptr<Part> make_part() const = 0;
  // Moves a round's finished records into a part that this writer made. False if none is ready.
  virtual bool take(Part& part, Workers& workers) = 0;
  // May run beside anything else.
  void format(Part& part) const {
    part.text.clear();
    part.make_text();
    part.encoded_ = prv.encode(part.text.view(), part.room_);
  }
  void write(const Part& part) { prv.append(part.encoded_); }
  static size_t size_of(const Part& part) { return part.encoded_.size(); }
  uint64_t size() const { return prv.size(); }  // So far, of all workers.
  void seal(int64_t duration) { prv.seal(duration); }
  // Writes the other files, and returns the path of the .prv. Only the first worker has the folder.
  virtual fs::path finish(const ViewFolder* folder, Workers& workers) = 0;

 protected:
  PrvFile prv;
};

}  // namespace weft
