// What one declaration of an answer gives.
#include <gtest/gtest.h>

#include "emulator/write/answers/record_json.hpp"

namespace weft::test {

#define WEFT_ANSWER "tests/emulator/sample_answer.def"
#include "emulator/text/declare_answer.inc"

TEST(AnswerKeys, ASavedAnswerMayLackALaterKeyButNoOther) {
  using nlohmann::json;
  EXPECT_EQ(json(SampleAnswer{4, 0.5}).dump(), R"({"budget":0.5,"ranks":4})");
  EXPECT_EQ(json::parse(R"({"ranks":4,"budget":0.5})").get<SampleAnswer>().budget, 0.5);
  EXPECT_EQ(json::parse(R"({"ranks":4})").get<SampleAnswer>().budget, std::nullopt);
  EXPECT_THROW(json::parse(R"({"budget":0.5})").get<SampleAnswer>(), json::exception);
}

}  // namespace weft::test
