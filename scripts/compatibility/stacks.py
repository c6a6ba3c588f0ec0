"""The MPIs: how each is installed, compiles a program and is launched."""
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from commands import CACHE, Command, Skipped, Variables, check, daemon

# conda-forge has no mpi4py for MVAPICH.
CONDA_PACKAGES = {
    "openmpi5": ["openmpi=5", "mpi4py", "python=3.12"],
    "mpich3": ["mpich=3.4", "mpi4py", "python=3.12"],
    "mpich5": ["mpich=5", "mpi4py", "python=3.12"],
    "mvapich": ["mvapich=4.1"],
    "intel": ["impi_rt", "mpi4py", "python=3.12"],
}

# Two ranks must run as root, on one core and without a network.
COMMON = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "PRTE_ALLOW_RUN_AS_ROOT": "1",
    "PRTE_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_btl_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^ofi,uct,openib,smcuda",
    "UCX_TLS": "self,sm",
}

# conda-forge's wrappers would call conda-forge's compilers.
COMPILERS = {"OMPI_CC": "cc", "OMPI_FC": "gfortran", "MPICH_CC": "cc", "MPICH_FC": "gfortran"}


@dataclass(frozen=True)
class Lack:
    """Stands for a tool that an MPI does not have."""

    reason: str


@dataclass
class Mpi:
    mpiexec: Path
    cc: Command
    fortran: Command | Lack
    python: Path | Lack
    libraries: Command = ()  # They follow the sources.
    variables: Variables = field(default_factory=lambda: COMMON)


def is_installed(stack: str) -> bool:
    return (CACHE / stack / "installed").exists()


def conda_prefix(stack: str) -> Path:
    """Installs a stack, unless an earlier call has finished that."""
    prefix = CACHE / stack
    if is_installed(stack):
        return prefix
    if not shutil.which("micromamba"):
        raise Skipped("needs micromamba")
    CACHE.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(prefix, ignore_errors=True)
    channel = ["--override-channels", "--channel", "conda-forge"]
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), *channel]
    check([*create, *CONDA_PACKAGES[stack]], CACHE, {}, seconds=1800)
    (prefix / "installed").touch()
    return prefix


def from_debian(name: str) -> Mpi:
    mpiexec = shutil.which(f"mpiexec.{name}")
    if mpiexec is None or not shutil.which(f"mpicc.{name}"):
        raise Skipped(f"needs Debian's lib{name}-dev")
    python: Path | Lack = Path("/usr/bin/python3")
    if name != "openmpi":
        python = Lack("Debian's mpi4py is built for Open MPI")
    elif not Path("/usr/lib/python3/dist-packages/mpi4py").exists():
        python = Lack("needs python3-mpi4py")
    return Mpi(Path(mpiexec), [f"mpicc.{name}"], [f"mpif90.{name}"], python)


def from_conda(stack: str) -> Mpi:
    prefix = conda_prefix(stack)
    tools = prefix / "bin"
    has_mpi4py = "mpi4py" in CONDA_PACKAGES[stack]
    return Mpi(
        tools / "mpiexec",
        [tools / "mpicc"],
        [tools / "mpif90"],
        tools / "python" if has_mpi4py else Lack("conda-forge has no mpi4py for this MPI"),
        [f"-Wl,-rpath,{prefix}/lib"],
        {**COMMON, **COMPILERS, "PATH": f"{tools}:{os.environ['PATH']}"},
    )


def intel() -> Mpi:
    """impi_rt has no headers, but MPICH 3.4's fit. Intel's mpicc links the Fortran library too."""
    mpi = from_conda("intel")
    prefix, headers = conda_prefix("intel"), f"-I{conda_prefix('mpich3')}/include"
    mpi.cc = ["cc", headers]
    mpi.fortran = ["gfortran", headers]
    mpi.libraries = [*mpi.libraries, f"-L{prefix}/lib", "-Wl,--no-as-needed", "-lmpifort", "-lmpi"]
    mpi.variables = {
        **mpi.variables,
        "I_MPI_ROOT": str(prefix),
        "I_MPI_FABRICS": "shm",
        "FI_PROVIDER_PATH": f"{prefix}/lib",
    }
    return mpi


def with_standard_abi(stack: str) -> Mpi:
    mpi = from_conda(stack)
    mpi.cc = [conda_prefix(stack) / "bin/mpicc_abi"]
    mpi.fortran = Lack("this MPI has the standard ABI only for C")
    mpi.python = Lack("conda-forge's mpi4py is built for the MPI's own ABI")
    return mpi


@contextmanager
def persistent_dvm(mpi: Mpi, folder: Path) -> Iterator[Command]:
    """Starts PRRTE's daemon without the tracer, and yields the prun that submits to it."""
    uri = folder / "dvm.uri"
    prte: Command = [mpi.mpiexec.with_name("prte"), "--report-uri", uri]

    def is_ready() -> bool:
        return "DVM ready" in (folder / "prte.log").read_text()

    with daemon(prte, folder, {**mpi.variables, "TMPDIR": str(folder)}, is_ready):
        yield [mpi.mpiexec.with_name("prun"), "--dvm-uri", f"file:{uri}"]
