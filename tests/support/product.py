"""Runs the product as a user does: builds programs, launches them, and reads what weft writes."""
import collections
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build"))
WEFT, LIBRARY = BUILD / "bin/weft", BUILD / "lib/libtrace.so"
MPIS = json.loads((BUILD / "mpi.json").read_text())
FEATURES, SANITIZER = (BUILD / "features.txt").read_text().split("\n")[:2]
PROGRAMS = tempfile.TemporaryDirectory(prefix="weft-programs-")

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
    "OMPI_MCA_pml": "ob1",
    "UCX_TLS": "self,sm",
}

needs_shared = unittest.skipUnless(SHARED.is_dir(), "the reference folder ../shared is absent")
not_sanitized = unittest.skipIf(SANITIZER, "a sanitizer changes what this measures")


def sample(cases):
    """A sanitized build is thirty times as slow, so of a long list it takes the first."""
    return cases[:1] if SANITIZER else cases


def has(library):
    return f"WEFT_HAS_{library}" in FEATURES


def needs(library):
    return unittest.skipUnless(has(library), f"this build has no {library}")


def tool(abi, name):
    """The mpirun or mpif90 that belongs with an MPI's mpicc."""
    mpicc = Path(MPIS[abi]["mpicc"])
    return str(mpicc.with_name(mpicc.name.replace("mpicc", name)))


@functools.cache
def compiled(compiler, source, *flags):
    folder = Path(tempfile.mkdtemp(dir=PROGRAMS.name))
    program = folder / Path(source).stem
    subprocess.run(
        [
            compiler,
            "-g",
            "-w",
            "-O1",
            str(ROOT / "tests/programs" / source),
            "-pthread",
            *flags,
            "-o",
            str(program),
        ],
        check=True,
        cwd=folder,
    )
    return program


def on_each_mpi_with(function):
    """Runs a test once for each MPI of the build that has it, each time in a fresh folder."""
    symbol = f"{function}\0".encode()

    def decorate(test):
        @functools.wraps(test)
        def run(self):
            abis = [abi for abi, mpi in MPIS.items() if symbol in Path(mpi["library"]).read_bytes()]
            if not abis:
                self.skipTest(f"needs {function}")
            for abi in abis:
                with self.subTest(mpi=abi):
                    self.abi = abi
                    self.setUp()
                    test(self)

        return run

    return decorate


on_each_mpi = on_each_mpi_with("MPI_Init")


class View:
    """A thread or cpu view. Reading it checks that its records are in order."""

    def __init__(self, prv):
        rows = prv.with_suffix(".row").read_text().split("LEVEL THREAD")[1].splitlines()[1:]
        self.rows = [row.strip() for row in rows if row]
        self.labels = read_labels(prv.with_suffix(".pcf"))
        self.changes = collections.defaultdict(list)
        latest = 0
        with prv.open() as lines:
            self.duration = int(next(lines).split("):")[1].split("_")[0])
            for line in lines:
                row, time, kind, value = map(int, line.split(":")[4:])
                assert latest <= time <= self.duration, f"{prv}: out of order at {line}"
                latest = time
                self.changes[row - 1, kind].append((time, value))

    def values(self, row, kind):
        return [self.labels.get((kind, value), value) for _, value in self.changes[row, kind]]

    def calls(self, row):
        return [name for name in self.values(row, 25) if name != 0]


def read_labels(pcf):
    labels = {}
    for block in pcf.read_text().split("EVENT_TYPE\n")[1:]:
        kinds, _, values = block.split("\n\n")[0].partition("VALUES\n")
        for kind in kinds.splitlines():
            for line in values.splitlines():
                value, label = line.split(None, 1)
                labels[int(kind.split()[1]), int(value)] = label.strip()
    return labels


class ProductTest(unittest.TestCase):
    abi = next(iter(MPIS))
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="weft-test-"))
        self.addCleanup(shutil.rmtree, self.folder)
        self.trace = self.folder / "weft-trace"

    def program(self, source, *flags):
        compiler = {".f90": "mpif90", ".F90": "mpif90", ".cc": "mpicxx"}.get(
            Path(source).suffix, "mpicc"
        )
        rpath = f"-Wl,-rpath,{Path(MPIS[self.abi]['library']).parent}"
        return compiled(tool(self.abi, compiler), source, *flags, rpath)

    def start(self, *command, traced=True, **variables):
        preload = {"LD_PRELOAD": f"{SANITIZER} {LIBRARY}".strip()} if traced else {}
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env={**ENVIRONMENT, **preload, **{k: str(v) for k, v in variables.items()}},
        )

    def execute(self, *command, status=0, **variables):
        """Returns stdout and stderr. A status of None accepts any."""
        with self.start(*command, **variables) as process:
            try:
                out, err = process.communicate(timeout=90)
            finally:
                process.terminate()
        if not has("LIBDW"):
            err = re.sub(".*built without libdw.*\n", "", err)
        if status is not None:
            self.assertEqual(process.returncode, status, out + err)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def mpirun(self, ranks, *command, **variables):
        return self.execute(tool(self.abi, "mpirun"), "-n", ranks, *command, **variables)

    def run_packaged(self, *command, **variables):
        """Debian's programs are built for Debian's Open MPI, whichever the build has."""
        return self.execute("mpirun.openmpi", "-n", 2, *command, **variables)

    def weft(self, *arguments, status=0):
        return self.execute(WEFT, *arguments, status=status, traced=False)

    def convert(self, *options):
        """Converts a trace that must have no anomaly, and returns its thread view."""
        self.assertEqual(self.weft("convert", "-l", self.trace, *options).stderr, "")
        return self.view()

    def view(self, name="thread"):
        return View(self.trace / f"{name}.prv")

    def event_counts(self, trace=None):
        """How often each MPI function was entered, and the warnings."""
        result = self.weft("dump", trace or self.trace, "--summary")
        rows = re.findall(r"(\d+) +(?:\S+ +)?enters (MPI_\w+)", result.stdout)
        return {name: int(count) for count, name in rows}, result.stderr

    def notices(self, result):
        return [line for line in result.stderr.splitlines() if line.startswith("weft:")]
