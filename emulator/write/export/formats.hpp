// The formats of `weft export`.
#pragma once

#include "emulator/mpi/run.hpp"
#include "emulator/trace/selection.hpp"

namespace weft {

using Exporter = void(const mpi::Run& run, const fs::path& path, Anomalies& anomalies);

using TableExporter = void(const mpi::Run& run, const Selection& selection, const fs::path& path,
                           Anomalies& anomalies);

Exporter export_ovni, export_otf2, export_perfetto, export_clog2, export_dimemas, export_folded;
TableExporter export_csv, export_sqlite;

struct ExportFormat {
  const char* name;
  bool is_folder;  // It then exists, and is empty.
  // It has one of these.
  Exporter* write;
  TableExporter* write_tables = nullptr;
};
inline constexpr ExportFormat export_formats[] = {{"ovni", true, export_ovni},
                                                  {"otf2", true, export_otf2},
                                                  {"perfetto", false, export_perfetto},
                                                  {"clog2", false, export_clog2},
                                                  {"dimemas", false, export_dimemas},
                                                  {"csv", true, nullptr, export_csv},
                                                  {"sqlite", false, nullptr, export_sqlite},
                                                  {"folded", false, export_folded}};

}  // namespace weft
