// Prints an answer in the style that was asked for.
#pragma once

#include "emulator/cli/options.hpp"
#include "emulator/write/answers/answer_json.hpp"
#include "emulator/write/answers/answer_text.hpp"

namespace weft::cli {

void print_answer(const AnswerStyle& style, const auto& answer, const auto&... more) {
  if (style.is_json)
    return write_json(answer, [](std::string_view text) { fmt::print("{}", text); });
  Page page(style.is_markdown ? Page::Style::markdown : Page::Style::plain, style.max_rows);
  lay_out(answer, more..., page);
  fmt::print("{}", page.text());
}

}  // namespace weft::cli
