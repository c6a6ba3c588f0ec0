#include "pmpi_wrappers/early_calls.hpp"

#include <unistd.h>

#include <algorithm>

#include "tracer/record/append.hpp"
#include "tracer/record/modules.hpp"
#include "tracer/record/recorder.hpp"
#include "tracer/record/thread_id.hpp"

namespace weft::pmpi {
namespace {

struct EarlyCall {
  std::atomic<pid_t> thread;
  mpi::Function function;
  uint64_t site, entry, exit;
};

constinit std::array<EarlyCall, 512> calls{};  // They fit the smallest buffer without a flush.
constinit std::atomic<size_t> call_count = 0;

constinit thread_local uint64_t open_site = 0, open_entry = 0;

}  // namespace

void begin_early_call(uint64_t site) {
  open_site = site;
  open_entry = record::read_clock();
}

void end_early_call(mpi::Function function) {
  const size_t index = call_count++;
  if (index >= calls.size()) return;
  EarlyCall& call = calls[index];
  call.function = function;
  call.site = open_site;
  call.entry = open_entry;
  call.exit = record::read_clock();
  call.thread = record::thread_id();
}

void start_with_early_calls() {
  const auto is_own = [thread = record::thread_id()](const EarlyCall& call) {
    return call.thread == thread;
  };
  const auto* const first = std::ranges::find_if(calls, is_own);
  const bool was_idle = record::state() != record::State::recording;
  record::start(first != calls.end() ? first->entry : record::read_clock());
  for (const EarlyCall& call : calls) {
    if (!was_idle || !is_own(call)) continue;
    record::append(mpi::spec_of(call.function).entry, record::fields_of(call.site), {}, call.entry);
    record::append(mpi::spec_of(call.function).exit, {}, {}, call.exit);
  }
  for (const EarlyCall& call : calls) {
    if (is_own(call)) record::define_module_at(call.site);
  }
}

}  // namespace weft::pmpi
