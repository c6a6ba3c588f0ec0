// The checks of `weft doctor`. Each prints what it finds.
#pragma once

#include <filesystem>

namespace weft::cli {

class Checkup {
 public:
  void check_installation();
  void check_clock();
  void check_program(const std::string& name);
  void check_environment();
  void check_trace();
  // Has the launcher start `weft doctor --as-rank` in place of a program.
  void check_launcher(const std::string& launcher);

  bool has_problems() const { return has_problems_; }

 private:
  void check_mpi(const std::string& program, const std::string& library);
  void problem(const std::string& text);

  bool has_problems_ = false;
};

// `token` names a file that check_launcher has put into the trace folder.
void answer_as_rank(const std::string& token);

}  // namespace weft::cli
