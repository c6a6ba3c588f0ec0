// A thread's samples, the fewer the longer ago.
#pragma once

#include "emulator/timeline/things.hpp"

namespace weft {

// An estimate from samples.
struct SampledTime {
  int64_t time = 0;
  double variance = 0;

  void operator+=(const SampledTime& more) {
    time += more.time;
    variance += more.variance;
  }
};

struct StackTime {
  StackId stack = no_stack;
  SampledTime sampled;
};

class SampleHistory {
 public:
  void add(int64_t time, const Sample& sample) { entries_.push_back({time, sample}); }
  void shorten();
  // Adds those between two times to the list, each with this sign.
  void describe(int64_t begin, int64_t end, int sign, std::vector<StackTime>& list) const {
    if (!entries_.empty() && entries_.back().time >= begin) add_to(list, begin, end, sign);
  }

 private:
  struct Entry {
    int64_t time;
    Sample sample;
  };

  void add_to(std::vector<StackTime>& list, int64_t begin, int64_t end, int sign) const;

  std::vector<Entry> entries_;
  size_t kept_ = 0;  // By the last shortening.
};

}  // namespace weft
