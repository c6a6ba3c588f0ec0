"""Runs the product as a user does: builds programs, launches them, and reads what weft writes."""
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support.build import BUILD, FEATURES, MPIS, ROOT, SANITIZER, exports
from support.channel_view import View
from support.environment import ASAN_OPTIONS, ENVIRONMENT, SILENT_INPUT
from support.programs import SCRATCH_PREFIX, compiled

SHARED = ROOT.parent / "shared"
WEFT, LIBRARY = BUILD / "bin/weft", BUILD / "lib/libtrace.so"
# The flag with which a program finds weft.h and ovni.h.
INCLUDE = f"-I{ROOT}/tracer/hooks/include"

needs_shared = unittest.skipUnless(SHARED.is_dir(), "the reference folder ../shared is absent")
too_slow_if_sanitized = unittest.skipIf(SANITIZER, "too slow under a sanitizer")
long_test = unittest.skipUnless(os.environ.get("LONG_TESTS"), "takes minutes; set LONG_TESTS=1")
not_sanitized = unittest.skipIf(SANITIZER, "a sanitizer changes what this measures")


def has(library):
    return f"WEFT_HAS_{library}" in FEATURES


def needs(library):
    return unittest.skipUnless(has(library), f"this build has no {library}")


def require(*programs):
    """Skips the test, or the subtest, unless these are on the PATH."""
    for program in programs:
        if not shutil.which(program):
            raise unittest.SkipTest(f"needs {program}")


def require_library(library):
    """What `needs` is for a test, for a subtest."""
    if not has(library):
        raise unittest.SkipTest(f"this build has no {library}")


def tool(abi, name):
    """The mpirun or mpif90 that belongs with an MPI's mpicc."""
    mpicc = Path(MPIS[abi]["mpicc"])
    return str(mpicc.with_name(mpicc.name.replace("mpicc", name)))


def on_each_mpi_with(function):
    """Runs a test once for each MPI of the build that has it, each time in a fresh folder."""

    def decorate(test):
        @functools.wraps(test)
        def run(self):
            for abi, mpi in MPIS.items():
                with self.subTest(mpi=abi):
                    if function and function not in exports(mpi["library"]):
                        self.skipTest(f"this MPI has no {function}")
                    self.abi = abi
                    self.setUp()
                    test(self)

        return run

    return decorate


on_each_mpi = on_each_mpi_with(None)


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def remove_segment(pid):
    """Without a launcher, MPICH 5 names it after the pid, and would reuse a killed process's."""
    Path(f"/dev/shm/mpich_shm_{pid:x}_0").unlink(missing_ok=True)


class ProductTest(unittest.TestCase):
    abi = next(iter(MPIS))
    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX))
        self.addCleanup(shutil.rmtree, self.folder)
        self.trace = self.folder / "weft-trace"

    def sample(self, cases):
        """A sanitized build is thirty times as slow, so of a long list it takes the first."""
        if not SANITIZER:
            return cases
        with self.subTest(cases=cases[1:]):
            self.skipTest("too slow under a sanitizer")
        return cases[:1]

    def program(self, source, *flags):
        compiler = {".f90": "mpif90", ".F90": "mpif90", ".cc": "mpicxx"}.get(
            Path(source).suffix, "mpicc"
        )
        rpath = f"-Wl,-rpath,{Path(MPIS[self.abi]['library']).parent}"
        return compiled(tool(self.abi, compiler), source, *flags, rpath)

    def start(self, *command, traced=True, **variables):
        """A variable of None is unset."""
        preload = {"LD_PRELOAD": f"{SANITIZER} {LIBRARY}".strip()} if traced else {}
        if SANITIZER and "--distributed" in command:  # weft then loads an MPI.
            variables.setdefault("ASAN_OPTIONS", f"{ASAN_OPTIONS}:detect_leaks=0")
        environment = {**ENVIRONMENT, **preload, **variables}
        has_launcher = any(re.search("mpirun|mpiexec", str(word)) for word in command)
        process = subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder,
            stdin=SILENT_INPUT if has_launcher else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            env={name: str(value) for name, value in environment.items() if value is not None},
        )
        self.addCleanup(remove_segment, process.pid)
        return process

    def execute(self, *command, status=0, **variables):
        """Returns stdout and stderr. A status of None accepts any."""
        with self.start(*command, **variables) as process:
            try:
                out, err = process.communicate(timeout=90)
            finally:
                process.terminate()
        if not has("LIBDW"):
            err = re.sub(".*built without libdw.*\n", "", err)
        self.assertNotRegex(err, r"ERROR: \w+Sanitizer")
        if status is not None:
            self.assertEqual(process.returncode, status, out + err)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def printed_by(self, program, *arguments):
        """What another project's tool says. Without the tool, the test is skipped."""
        require(str(program))
        return self.execute(program, *arguments, traced=False).stdout

    def decoded(self, protobuf, how="--decode_raw"):
        require("protoc")
        return self.printed_by("sh", "-c", f"protoc {how} < {protobuf}")

    def mpirun(self, ranks, *command, **variables):
        return self.execute(tool(self.abi, "mpirun"), "-n", ranks, *command, **variables)

    def run_packaged(self, *command, **variables):
        """Debian's programs are built for Debian's Open MPI, whichever the build has."""
        return self.execute("mpirun.openmpi", "-n", 2, *command, **variables)

    def weft(self, *arguments, status=0):
        return self.execute(WEFT, *arguments, status=status, traced=False)

    def answer(self, *arguments, status=0):
        return json.loads(self.weft(*arguments, "--json", status=status).stdout)

    def halo(self, *shape, name=None):
        """Writes a synthetic trace; tools/halo_trace.cpp says what the shape is."""
        name = name or self.trace
        self.execute(BUILD / "tests/halo_trace", name, *shape, traced=False)
        return name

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
