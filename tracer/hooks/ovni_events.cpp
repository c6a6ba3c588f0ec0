// libovni's events and marks. Where libovni would abort, this gives a notice and goes on.
#include "tracer/hooks/include/ovni.h"
#include "tracer/record/append.hpp"
#include "tracer/record/notice.hpp"
#include "tracer/record/recorder.hpp"

namespace {

using namespace weft;

void emit(const ovni_ev& event, Bytes payload) {
  const Code code{load<uint32_t>(record::fields_of(event.header)) >> 8};
  if (format::has_clock(code)) record::append(code, payload, {}, event.header.clock);
}

template <class Mark>
void emit_mark(int32_t type, int64_t value) {
  record::append(Mark{value, type});
}

}  // namespace

void ovni_version_check_str(const char* version) {
  char* rest = nullptr;
  if (version != nullptr && std::strtol(version, &rest, 10) == 1 && *rest == '.' &&
      std::strtol(rest + 1, nullptr, 10) <= 14)
    return;
  record::notice("ovni version", "the program wants a libovni that weft's, " OVNI_LIB_VERSION
                                 ", may not stand in for");
}

void ovni_version_get(const char** version, const char** commit) {
  *version = OVNI_LIB_VERSION;
  *commit = OVNI_GIT_COMMIT;
}

uint64_t ovni_clock_now() { return record::read_nanoseconds(); }
void ovni_ev_set_clock(ovni_ev* ev, uint64_t clock) { ev->header.clock = clock; }
uint64_t ovni_ev_get_clock(const ovni_ev* ev) { return ev->header.clock; }

void ovni_ev_set_mcv(ovni_ev* ev, const char* mcv) {
  ev->header.model = mcv[0];
  ev->header.category = mcv[1];
  ev->header.value = mcv[2];
}

namespace {

// Apart from the exported function, so that calls of it need not go through the loader's table.
size_t payload_size(const ovni_ev& event) {
  if ((event.header.flags & OVNI_EV_JUMBO) != 0) return sizeof(uint32_t) + event.payload.jumbo.size;
  const size_t size = event.header.flags & 0x0f;
  return size == 0 ? 0 : size + 1;
}

}  // namespace

int ovni_payload_size(const ovni_ev* ev) { return static_cast<int>(payload_size(*ev)); }
int ovni_ev_size(const ovni_ev* ev) {
  return static_cast<int>(sizeof ev->header + payload_size(*ev));
}

void ovni_payload_add(ovni_ev* ev, const uint8_t* buf, int size) {
  const size_t used = payload_size(*ev);
  if (size < 2 || used + size > sizeof ev->payload) {
    record::notice("ovni payload",
                   "ovni_payload_add takes at least 2 bytes, and 16 in all; the rest is left out");
    return;
  }
  std::memcpy(ev->payload.u8 + used, buf, size);
  ev->header.flags = (ev->header.flags & 0xf0) | (used + size - 1);
}

void ovni_ev_emit(ovni_ev* ev) {
  emit(*ev, record::fields_of(ev->payload).first(std::min(payload_size(*ev), sizeof ev->payload)));
}

void ovni_ev_jumbo_emit(ovni_ev* ev, const uint8_t* buf, uint32_t bufsize) {
  emit(*ev, std::as_bytes(std::span(buf, bufsize)));
}

void ovni_flush() { record::flush(); }

void ovni_mark_push(int32_t type, int64_t value) { emit_mark<event::MarkPush>(type, value); }
void ovni_mark_pop(int32_t type, int64_t value) { emit_mark<event::MarkPop>(type, value); }
void ovni_mark_set(int32_t type, int64_t value) { emit_mark<event::MarkSet>(type, value); }
