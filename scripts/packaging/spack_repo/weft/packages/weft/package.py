"""The recipe for Spack 1.0 and later. It builds the checkout that it lies in."""
from pathlib import Path

from spack.package import depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage

# Each optional library's variant, with the CMake variable that finds it.
OPTIONAL = {
    "lines": "WEFT_DW_LIBRARY",
    "otf2": "WEFT_OTF2_LIBRARY",
    "sqlite": "WEFT_SQLITE_LIBRARY",
    "ompt": "WEFT_OMPT_HEADER",
}


class Weft(CMakePackage):
    """A tracer for MPI programs that explains slow and hung runs and writes Paraver timelines."""

    git = homepage = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("lines", default=True, description="Source lines for call sites")
    variant("otf2", default=True, description="Read and write OTF2")
    variant("sqlite", default=True, description="Export to SQLite")
    variant("ompt", default=True, description="Record OpenMP")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.21:", type="build")
    depends_on("python@3.9:", type="build")
    for header_only in ["cereal", "cli11", "nlohmann-json"]:
        depends_on(header_only, type="build")
    depends_on("abseil-cpp cxxstd=20")
    depends_on("fmt@9:")
    depends_on("mpi")
    # libtrace.so carries private copies of these two.
    depends_on("zlib+pic")
    depends_on("zstd libs=shared,static")
    depends_on("elfutils", when="+lines")
    depends_on("otf2@3:", when="+otf2")
    depends_on("sqlite", when="+sqlite")
    depends_on("llvm-openmp@12:", when="+ompt", type="build")

    def cmake_args(self) -> list[str]:
        return [
            self.define("BUILD_TESTING", False),
            self.define("WEFT_PROTOZERO_INCLUDE", False),  # Spack does not have it.
            self.define("WEFT_MPICC", self.spec["mpi"].mpicc),
            *(self.define(OPTIONAL[name], False) for name in OPTIONAL if f"~{name}" in self.spec),
        ]
