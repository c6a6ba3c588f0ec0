"""The variables and the input with which the tests start programs."""
import os
import tempfile

from support.build import ROOT, SANITIZER
from support.programs import SCRATCH_PREFIX, replace_missing_compilers

# These turn off parts of the MPIs that are slow to start. test_calls has a run with them on.
QUICK_START = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^ofi,uct,openib,smcuda",  # Open MPI 5 sleeps for a second to close "ofi".
    "UCX_MEM_EVENTS": "no",  # UCX spins for 0.3 s while it patches mmap and its like.
    "UCX_MODULES": "cma",
    "HWLOC_COMPONENTS": "-linuxio,-pci,-opencl,-gl",
}

# The runtime is also loaded into launchers and MPIs, whose leaks and crashes are their own. So
# leaks count only in the programs that have a file in leaks/; test_leaks covers the tracer.
ASAN_OPTIONS = (
    "verify_asan_link_order=0:handle_segv=0:use_sigaltstack=0:exitcode=99:detect_leaks=0:"
    f"suppressions='{ROOT}/tests/support/asan.txt':"
    f"include_if_exists='{ROOT}/tests/support/leaks/%b'"
)
# Killed ranks leave their shared memory behind.
SEGMENTS = tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir="/dev/shm")
# Hydra's mpirun passes the end of its input on, and dies of SIGPIPE if the job has ended by then.
SILENT_INPUT, _ = os.pipe()

replace_missing_compilers()
ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if not name.startswith("WEFT_")},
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
    "OMPI_MCA_btl_vader_backing_directory": SEGMENTS.name,
    "UCX_TLS": "self,sm",
    **QUICK_START,
}
if SANITIZER:
    ENVIRONMENT.update(
        ASAN_OPTIONS=ASAN_OPTIONS,
        LSAN_OPTIONS=f"print_suppressions=0:suppressions='{ROOT}/tests/support/lsan.txt'",
        UBSAN_OPTIONS="print_stacktrace=1",
    )
