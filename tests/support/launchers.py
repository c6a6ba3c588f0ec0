"""Runs a test under the build's MPIs, and under those that scripts/compat has installed."""
import functools
import os
import sys
import unittest
from pathlib import Path

from support.mpi_view import MessageTest
from support.product import MPIS, ROOT, SANITIZER, compiled, tool

sys.path.append(str(ROOT / "scripts/compatibility"))
import slurm  # noqa: E402, F401
import stacks  # noqa: E402

HYDRAS = ("mpich", "mpich5", "intel")
OPEN_MPIS = ("openmpi", "openmpi5")


def require_stack(name):
    if not stacks.is_installed(name):
        raise unittest.SkipTest(f"needs the stack that `scripts/compat {name}` installs")


def under(*names):
    """Runs a test once for each of these MPIs, each time in a fresh folder."""

    def decorate(test):
        @functools.wraps(test)
        def run(self):
            for name in names:
                with self.subTest(mpi=name):
                    self.setUp()
                    self.use(name)
                    test(self)

        return run

    return decorate


class LauncherTest(MessageTest):
    def setUp(self):
        super().setUp()
        self.stack, self.variables = None, {}

    def use(self, name):
        self.abi = "openmpi" if name in OPEN_MPIS else "mpich"
        if name in MPIS:
            self.variables = {"PATH": f"{Path(self.mpiexec).parent}:{os.environ['PATH']}"}
            return
        if name == self.abi:
            self.skipTest(f"this build has no {name}")
        # Constructors of their libraries reach the tracer's hooks before a sanitizer has started.
        if SANITIZER:
            self.skipTest(f"the sanitized build cannot run under {name}")
        require_stack(name)
        self.stack = stacks.intel() if name == "intel" else stacks.from_conda(name)
        self.variables = self.stack.variables
        os.environ.update(stacks.COMPILERS)

    @property
    def mpiexec(self):
        return self.stack.mpiexec if self.stack else tool(self.abi, "mpirun")

    def program(self, source, *flags):
        if not self.stack:
            return super().program(source, *flags)
        compiler, *options = self.stack.cc
        return compiled(compiler, source, *flags, *options, *self.stack.libraries)

    def start(self, *command, **variables):
        return super().start(*command, **{**self.variables, **variables})

    def assert_runs(self, *polls):
        """Each run is given as the count of MPI_Iprobe on each of its ranks, in any order."""
        found = []
        for run in self.trace.glob("run-*"):
            self.assertEqual(self.weft("convert", "-l", run, "-o", self.trace).stderr, "")
            view = self.mpi_view()
            ranks = range(len({row[:2] for row in view.states}))
            found.append([view.calls(rank).count("MPI_Iprobe") for rank in ranks])
        self.assertCountEqual(found, polls)
