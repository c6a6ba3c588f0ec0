"""Runs the scenarios of hybrid.c."""
import functools
import os
from unittest import mock

from support import planted
from support.product import INCLUDE, WEFT, tool

line = functools.partial(planted.line, source="hybrid.c")


class HybridTest(planted.PlantedTest):
    def hybrid(self, compiler="gcc", *flags):
        flags = INCLUDE, *flags
        if compiler == "gcc":
            return self.program("hybrid.c", "-fopenmp", *flags)
        with mock.patch.dict(os.environ, OMPI_CC="clang", MPICH_CC="clang"):
            return self.program("hybrid.c", "-fopenmp=libomp", *flags)

    def record(self, ranks, *arguments, program=None, folder="weft-trace", **variables):
        launch = tool(self.abi, "mpirun"), "-n", ranks, program or self.hybrid(), *arguments
        start = WEFT, "run", "--openmp", "-o", folder, "--"
        result = self.execute(*start, *launch, traced=False, OMP_WAIT_POLICY="passive", **variables)
        if any("perf_event_paranoid" in notice for notice in self.notices(result)):
            self.skipTest("the kernel refuses perf_event_open")
        self.assertEqual(self.notices(result), [])
