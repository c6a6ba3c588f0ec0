// The formats of `weft export`.
#pragma once

#include "emulator/mpi/run.hpp"

namespace weft {

using Exporter = void(const mpi::Run& run, const fs::path& path, Anomalies& anomalies);

// These fill a folder that exists and is empty,
Exporter export_ovni, export_otf2, export_csv;
// and these write a file.
Exporter export_perfetto, export_clog2, export_dimemas, export_folded;

struct ExportFormat {
  const char* name;
  Exporter* write;
  bool is_folder;
};
inline constexpr ExportFormat export_formats[] = {
    {"ovni", export_ovni, true},          {"otf2", export_otf2, true},
    {"perfetto", export_perfetto, false}, {"clog2", export_clog2, false},
    {"dimemas", export_dimemas, false},   {"csv", export_csv, true},
    {"folded", export_folded, false}};

}  // namespace weft
