"""OpenMP, the libovni interface, the program's own marks, counters, and the export to ovni."""
import os
from unittest import mock

from support.mpi_view import MessageTest
from support.product import (
    BUILD,
    LIBRARY,
    ROOT,
    WEFT,
    compiled,
    needs,
    not_sanitized,
    on_each_mpi,
    tool,
)

INCLUDE = ROOT / "tracer/hooks/include"
REGION, INSTANT, FIRST_VALUE, PAGE_FAULTS = 60, 61, 1000, 200


class Hooks(MessageTest):
    def counts(self, trace=None):
        lines = self.weft("dump", "--summary", trace or self.trace).stdout.splitlines()
        return {line.split()[0]: int(line.split()[1]) for line in lines}

    def assert_openmp(self, result):
        self.assertEqual(result.stdout, "64 11\n" * 2)
        self.convert()
        counts = self.counts()
        expected = {"PPc": 40, "PPx": 40, "PPe": 40, "PMu": 6, "PI[": 6, "PCf": 2}
        self.assertEqual(counts.get("PWs", 0) + counts.get("PWc", 0), 6)
        self.assertEqual({code: counts.get(code) for code in expected}, expected)

    def assert_marks(self):
        view = self.convert()
        self.assertEqual(view.values(0, REGION), ["solve", "step", "solve", 0])
        self.assertIn("checkpoint", view.values(0, INSTANT))
        self.assertEqual(view.values(0, FIRST_VALUE)[0], 42)

    def ovni_runtime(self):
        link = f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lovni"
        program = compiled("cc", "ovni_runtime.c", f"-I{INCLUDE}", *link)
        result = self.execute(program, traced=False, OVNI_TRACEDIR=self.trace)
        self.assertEqual((result.stdout, result.stderr), ("small\n", ""))
        return self.convert()

    @needs("OMPT")
    @on_each_mpi
    def test_gcc_tasks_are_counted_on_libomp(self):
        launch = tool(self.abi, "mpirun"), "-n", 2, self.program("openmp.c", "-fopenmp")
        self.assert_openmp(self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False))

    @needs("OMPT")
    @needs("LIBDW")
    @on_each_mpi
    def test_clang_tasks_are_counted_with_their_dependences_and_lines(self):
        with mock.patch.dict(os.environ, OMPI_CC="clang", MPICH_CC="clang"):
            program = self.program("openmp.c", "-fopenmp=libomp")
        self.assert_openmp(self.mpirun(2, program))
        self.assertEqual(self.counts()["wTa"], 8)
        self.assertIn("parallel at openmp.c:8", self.view().labels.values())

    @needs("OMPT")
    @not_sanitized
    def test_a_plain_run_on_libgomp_says_that_openmp_went_unrecorded(self):
        result = self.mpirun(2, self.program("openmp.c", "-fopenmp"))
        [notice] = self.notices(result)
        self.assertIn("weft run --openmp", notice)
        self.assertNotIn("PPc", self.counts())

    @on_each_mpi
    def test_marks_from_c(self):
        program = self.program("regions.c", f"-I{INCLUDE}")
        self.mpirun(1, program, traced=False)
        self.assertFalse(self.trace.exists())
        self.mpirun(1, program)
        self.assert_marks()
        self.assertEqual(self.counts()["OHx"], 2, "the thread that calls nothing has a row too")

    def test_idle_threads_past_the_limit_get_no_stream(self):
        [notice] = self.notices(self.mpirun(1, self.program("regions.c", f"-I{INCLUDE}"), 300))
        self.assertIn("256 threads", notice)
        self.assertEqual(len(self.convert().rows), 257)

    def test_a_kernel_that_refuses_counters_has_its_setting_named(self):
        refusing = compiled("cc", "no_perf.c", "-shared", "-fPIC")
        program = self.program("regions.c", f"-I{INCLUDE}")
        result = self.mpirun(1, program, WEFT_PERF="switches", LD_PRELOAD=f"{LIBRARY}:{refusing}")
        [notice] = self.notices(result)
        self.assertIn("kernel.perf_event_paranoid", notice)
        self.assert_marks()

    def test_marks_from_fortran(self):
        module = compiled(tool(self.abi, "mpif90"), INCLUDE / "weft.f90", "-c")
        program = self.program("regions.f90", f"-I{module.parent}", str(module))
        self.mpirun(1, program, traced=False)
        self.mpirun(1, program)
        self.assert_marks()

    def test_counters_and_context_switches(self):
        program = self.program("regions.c", f"-I{INCLUDE}")
        notices = self.notices(self.mpirun(1, program, WEFT_PERF="page-faults,switches"))
        if any("perf_event_paranoid" in notice for notice in notices):
            self.skipTest("the kernel refuses perf_event_open")
        self.assertEqual(notices, [])
        faults = self.convert().values(0, PAGE_FAULTS)
        self.assertEqual(sum(500 <= count < 550 for count in faults), 1, faults)
        self.assertGreaterEqual(self.counts()["KCO"], 5)

    def test_a_runtime_built_against_weft_needs_no_mpi(self):
        view = self.ovni_runtime()
        self.assertEqual(view.values(0, 10), [1, 0, 2, 0, 3, 0])
        self.assertEqual(view.values(0, 11), ["stencil", 0] * 3)
        self.assertEqual(view.values(0, 107), ["tasks", 0])

    def test_an_export_gives_the_same_timeline(self):
        original = self.ovni_runtime()
        self.weft("export", "--to", "ovni", self.trace, "-o", self.folder / "ovni")
        self.trace = self.folder / "ovni"
        self.assertEqual(self.convert().changes, original.changes)
