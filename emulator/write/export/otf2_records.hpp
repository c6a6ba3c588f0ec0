// How an event and a region are spelt in OTF2, as Score-P spells them.
#pragma once

#include <otf2/otf2.h>

#include "emulator/timeline/outline.hpp"
#include "emulator/write/export/otf2_openmp.hpp"

namespace weft {

// OTF2's own events for samples must not share a trace with Enter and Leave, which most of its
// readers need. So a path is an attribute, and a sample a parameter that has one.
constexpr OTF2_AttributeRef path_attribute = 0;

// Teams are communicators, after those of MPI.
struct Otf2Teams {
  const Otf2Openmp& openmp;
  OTF2_CommRef first;

  OTF2_CommRef comm_of(uint32_t fork) const { return first + openmp.team_of(fork); }
  uint32_t size_of(uint32_t fork) const { return openmp.teams()[openmp.team_of(fork)].size(); }
};

OTF2_ErrorCode write_otf2_event(OTF2_EvtWriter* writer, OTF2_AttributeList* attributes,
                                const Otf2Teams& teams, const Otf2Event& event,
                                const Otf2Event::Arguments& arguments);

// Scalasca knows a call by its source file, "MPI" or "OMP".
struct Otf2Definition {
  std::string name, file;
  OTF2_RegionRole role;
  OTF2_Paradigm paradigm;
};
Otf2Definition definition_of(const Otf2Region& region, const Outline& outline);

}  // namespace weft
