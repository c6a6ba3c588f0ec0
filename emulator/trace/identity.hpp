// What tells one run from another: its id, its date, and its programs.
#pragma once

#include "emulator/text/answer_keys.hpp"

namespace weft {

struct Trace;

#define WEFT_ANSWER "emulator/trace/identity.def"
#include "emulator/text/declare_answer.inc"

struct Program {
  std::string name, command;  // The command is that of its first rank.
  std::vector<int> ranks;
};

// In the order of their first ranks.
std::vector<Program> programs_of(const Trace& trace);

// For Trace::id, once the trace is arranged.
std::string make_run_id(const Trace& trace);
RunIdentity identity_of(const Trace& trace);

// "run 5f3a09c1 of 2026-03-01 09:30:00 UTC: ./app input".
std::string describe(const RunIdentity& run);
// "2026-03-01 09:30:00 UTC".
std::string date_text(const RunIdentity& run);
// "weft-trace holds 5 runs; taking the newest, run-005 (...)".
std::string describe_choice(const Trace& trace);
// Of a trace with a `kept_from`.
std::string describe_dropped(const Trace& trace);

}  // namespace weft
