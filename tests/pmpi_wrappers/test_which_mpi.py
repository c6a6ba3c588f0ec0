"""The tracer goes by the library that a call really reaches, and passes on what it is unsure of."""
import itertools
import sys
import unittest

from support.build import exports
from support.mpi_view import MessageTest
from support.product import LIBRARY, MPIS, compiled, not_sanitized, on_each_mpi, tool
from support.product import on_each_mpi_with

SHARED_OBJECT = ("-shared", "-fPIC")
LINKED = "-Wl,--no-as-needed"
# Otherwise it has its own copy of Open MPI's objects, which a deeply bound plug-in does not see.
DEEP_HOST = ("-DOPENS", "-fPIC")
WHOLE_RUN = ["MPI_Init", "MPI_Barrier", "MPI_Finalize"]
needs_two_mpis = unittest.skipIf(len(MPIS) < 2, "needs two MPIs")
# A sanitizer's runtime refuses RTLD_DEEPBIND, and is the caller of every dlopen.
opens_deeply = not_sanitized

# The steps of _mpiabi.py, by which mpi4py's wheels choose their extension module.
WHEEL = """
import ctypes, os, sys
try:
    library = ctypes.CDLL(None)
    library.MPI_Get_version
except AttributeError:
    library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL)
major, minor = ctypes.c_int(0), ctypes.c_int(0)
if hasattr(library, "MPI_Abi_get_version"):
    assert library.MPI_Abi_get_version(ctypes.byref(major), ctypes.byref(minor)) == 0
abi = "openmpi" if hasattr(library, "ompi_mpi_comm_self") else "mpich"
# In one write, or the lines of the ranks could mix.
os.write(1, f"{'mpiabi' if major.value > 0 else abi}\\n".encode())
sys.exit(ctypes.CDLL(sys.argv[2]).run())
"""


def rpath_to(abi):
    """Without it the loader finds no MPI, or the system's of the same name."""
    return f"-Wl,-rpath,{MPIS[abi]['library'].rpartition('/')[0]}"


class WhichMpi(MessageTest):
    def other_abi(self):
        return next(abi for abi in MPIS if abi != self.abi)

    def for_other_mpi(self, source, *flags):
        abi = self.other_abi()
        return compiled(tool(abi, "mpicc"), source, *flags, *SHARED_OBJECT, rpath_to(abi))

    def without_mpi(self, part):
        """A library that is compiled with mpi.h, but not linked with the MPI."""
        code = self.program("libraries.c", part, "-fPIC", "-c")
        return compiled("cc", "no_perf.c", "-Dsyscall=unused", code, *SHARED_OBJECT)

    def load(self, *plugins, **variables):
        return self.execute(compiled("cc", "loader.c"), *plugins, **variables)

    def assert_passes_through(self, result, library):
        self.assertEqual(result.stdout, "sum 2\n" * 2)
        [notice] = self.notices(result)
        self.assertIn(str(library), notice)
        self.assertFalse(self.trace.exists())

    @opens_deeply
    @on_each_mpi
    def test_a_shim_that_opens_the_mpi_gets_its_own_handles(self):
        back = self.program("shim.c", "-DBACK", *SHARED_OBJECT)
        for scope, names, beside in itertools.product(
            ["RTLD_LOCAL", "RTLD_GLOBAL"], ["-DPROFILING", "-DPLAIN"], [False, True]
        ):
            with self.subTest(scope=scope, names=names, linked_with_the_mpi_too=beside):
                shim = compiled("cc", "shim.c", f"-DSCOPE={scope}", names, *SHARED_OBJECT)
                mpi = [MPIS[self.abi]["library"], rpath_to(self.abi)] * beside
                app = compiled("cc", "shim.c", "-DAPP", LINKED, shim, *mpi)
                self.assert_passes_through(self.mpirun(2, app, SHIM_BACK=back), shim)

    @on_each_mpi
    def test_a_shim_that_is_linked_with_the_mpi_gets_its_own_handles(self):
        back = self.program("shim.c", "-DBACK", "-DDIRECT", "-fPIC", "-c")
        shim = self.program("shim.c", "-DDIRECT", *SHARED_OBJECT, back)
        self.assert_passes_through(self.mpirun(2, compiled("cc", "shim.c", "-DAPP", shim)), shim)

    @needs_two_mpis
    @on_each_mpi
    def test_a_second_mpi_that_is_only_loaded_changes_nothing(self):
        other = MPIS[self.other_abi()]["library"]
        result = self.mpirun(2, self.program("libraries.c", "-DOPENS"), other)
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.convert().calls(1), WHOLE_RUN)

    @needs_two_mpis
    def test_each_plugin_keeps_its_own_mpi_and_the_first_is_traced(self):
        self.abi = "mpich"  # Open MPI 4 makes itself global as it starts.
        own = self.program("plugin.c", *SHARED_OBJECT)
        other = self.for_other_mpi("plugin.c")
        for plugins in [own, other], [f"-{other}", own, other]:
            [notice] = self.notices(self.execute(compiled("cc", "loader.c"), *plugins))
            self.assertIn("the program calls a second MPI", notice)
            self.assertEqual(self.convert().calls(0), WHOLE_RUN)

    @opens_deeply
    @needs_two_mpis
    @on_each_mpi
    def test_a_bound_plugin_keeps_its_mpi_when_another_becomes_global(self):
        own = self.program("plugin.c", *SHARED_OBJECT, "-O2")  # It ends in a tail call.
        others = self.for_other_mpi("plugin.c"), self.without_mpi("-DSTUB")
        for marks, other in itertools.product(["+", "!"], others):
            with self.subTest(marks=marks, other=other):
                self.assertEqual(self.load(f"-{marks}{own}", f"-!*{other}", own).stderr, "")
                self.assertEqual(self.convert().calls(0), WHOLE_RUN)

    @opens_deeply
    @needs_two_mpis
    def test_a_second_mpi_behind_a_deeply_bound_plugin_is_named(self):
        self.abi = "mpich"
        own = self.program("plugin.c", *SHARED_OBJECT)
        [notice] = self.notices(self.load(own, f"+{self.for_other_mpi('plugin.c')}"))
        self.assertIn("the program calls a second MPI", notice)

    @not_sanitized
    @needs_two_mpis
    def test_a_plugin_gets_its_own_mpi_though_a_thread_calls_the_first_while_it_loads(self):
        self.abi = "mpich"
        preload = f"{LIBRARY} {self.without_mpi('-DSLOW_DLOPEN')}"
        own = self.program("libraries.c", "-DKEEPS_ASKING", *SHARED_OBJECT)
        other = self.for_other_mpi("libraries.c", "-DASKS_ONCE")
        self.assertEqual(self.load(own, other, LD_PRELOAD=preload).stdout, "started 0\n")

    @not_sanitized
    @on_each_mpi
    def test_a_finalized_mpi_can_be_unloaded_and_another_loaded(self):
        own = self.program("plugin.c", *SHARED_OBJECT)
        symbols = exports(MPIS[self.abi]["library"])
        is_open_mpi_5 = self.abi == "openmpi" and "MPI_Session_init" in symbols
        for is_other in False, True:
            with self.subTest(another_mpi=is_other):
                if is_other and len(MPIS) < 2:
                    self.skipTest("needs two MPIs")
                if is_other and is_open_mpi_5:
                    self.skipTest("after Open MPI 5, another MPI fails or hangs untraced too")
                second = self.for_other_mpi("plugin.c") if is_other else own
                plugins = f"!~{own}", f"!~{second}"
                if self.load(*plugins, traced=False, status=None).returncode != 0:
                    self.skipTest("this MPI cannot be unloaded")
                [notice] = self.notices(self.load(*plugins))
                self.assertIn("after it has unloaded its first MPI", notice)
                self.assertEqual(self.convert().calls(0), WHOLE_RUN)

    @on_each_mpi
    def test_an_mpi_stays_loaded_for_a_plugin_that_borrows_it(self):
        lender = self.program("libraries.c", "-DSTARTS", *SHARED_OBJECT)
        borrower = self.without_mpi("-DENDS")
        self.assertEqual(self.load(f"*{lender}", f"!^{borrower}").stderr, "")
        self.assertEqual(self.convert().calls(0), WHOLE_RUN)

    @on_each_mpi
    def test_a_first_call_leaves_dlerror_alone(self):
        result = self.mpirun(1, self.program("libraries.c", "-DKEEPS_ERROR"))
        self.assertEqual(result.stdout, "libabsent.so\n")

    @on_each_mpi
    def test_a_first_call_does_not_wait_for_a_constructor_that_waits_for_it(self):
        plugin = self.program("libraries.c", "-DJOINS", *SHARED_OBJECT)
        self.mpirun(1, self.program("libraries.c", "-DOPENS_LATE"), plugin)
        self.assertEqual(self.convert().calls(1), ["MPI_Barrier"])

    @on_each_mpi_with("MPI_Type_size_c")
    def test_an_optional_function_that_dlsym_finds_is_recorded(self):
        plugin = self.program("libraries.c", "-DLOOKS_UP", *SHARED_OBJECT)
        program = self.program("libraries.c", "-DLOOKS_UP")
        for command in [program], [compiled("cc", "loader.c"), plugin]:
            self.mpirun(1, *command)
            self.assertEqual(self.convert().calls(0)[1:], ["MPI_Type_size_c", "MPI_Finalize"])

    @on_each_mpi
    def test_a_fortran_library_in_front_of_the_mpi_is_no_other_mpi(self):
        library = self.program("libraries.c", "-DFORTRAN_LIBRARY", *SHARED_OBJECT)
        result = self.mpirun(2, self.program("libraries.c", "-DASKS_LEVEL", LINKED, library))
        self.assertEqual(result.stderr, "")
        self.assertEqual(self.convert().calls(1)[1:3], ["MPI_Query_thread", "MPI_Barrier"])

    @on_each_mpi
    def test_a_wheel_that_probes_the_process_finds_the_true_abi(self):
        plugin = self.program("plugin.c", *SHARED_OBJECT)
        result = self.mpirun(2, sys.executable, "-c", WHEEL, MPIS[self.abi]["library"], plugin)
        self.assertEqual((result.stdout.split(), result.stderr), ([self.abi] * 2, ""))
        self.assertEqual(self.convert().calls(1), WHOLE_RUN)

    @on_each_mpi
    def test_a_weak_reference_finds_only_what_the_mpi_has(self):
        names = ["MPIX_Query_ze_support", "MPI_Session_set_info", "MPIX_Comm_iagree", "MPI_Barrier"]
        has = [str(int(name in exports(MPIS[self.abi]["library"]))) for name in names]
        self.assertIn("0", has)
        plugin = self.program("libraries.c", "-DCHOOSES", *SHARED_OBJECT)
        program = self.program("libraries.c", "-DCHOOSES")
        host = self.program("libraries.c", "-DRUNS", LINKED)
        hasty = self.program("libraries.c", "-DCHOOSES", "-DAT_ONCE", *SHARED_OBJECT)
        for command in [program], [compiled("cc", "loader.c"), plugin], [host, hasty]:
            self.assertEqual(self.mpirun(1, *command).stdout.split(), has)

    def test_dlsym_finds_only_the_functions_that_every_mpi_has(self):
        script = """import ctypes, sys
print(*(name for name in sys.argv[1:] if hasattr(ctypes.CDLL(None), name)))"""
        names = [name.split("@")[0] for name in exports(LIBRARY) if name.startswith("MPI")]
        found = set(self.execute(sys.executable, "-c", script, *names).stdout.split())
        self.assertIn("MPI_Send", found)
        for mpi in MPIS.values():
            self.assertEqual(found - exports(mpi["library"]).keys(), set())

    @opens_deeply
    @on_each_mpi
    def test_a_plugin_that_is_bound_deeply_is_recorded(self):
        plugin = self.program("libraries.c", "-DEXCHANGES", *SHARED_OBJECT)
        result = self.mpirun(2, self.program("libraries.c", *DEEP_HOST), plugin, "run")
        self.assertEqual(result.stderr, "")
        self.convert()
        self.assertEqual(len(self.mpi_view().arrows), 10)

        self.mpirun(2, compiled("cc", "loader.c"), f"+{self.program('plugin.c', *SHARED_OBJECT)}")
        self.assertEqual(self.convert().calls(1), WHOLE_RUN)

    @opens_deeply
    @on_each_mpi
    def test_one_that_only_its_opener_can_find_is_reported_as_missed(self):
        plugin = self.program("libraries.c", "-DEXCHANGES", *SHARED_OBJECT)
        runpath = f"-Wl,--enable-new-dtags,-rpath,{plugin.parent}"
        host = self.program("libraries.c", *DEEP_HOST, runpath)
        [notice] = self.notices(self.mpirun(2, host, plugin.name, "run"))
        self.assertIn(f"the MPI calls of {plugin} go unrecorded", notice)
        self.assertRegex(
            self.weft("convert", self.trace).stderr,
            "the trace is incomplete: in rank . and 1 more, the MPI calls of .* go unrecorded",
        )

    @on_each_mpi
    def test_a_programs_own_pmpi_wrappers_are_recorded(self):
        result = self.mpirun(1, self.program("libraries.c", "-DOWN_WRAPPERS"))
        self.assertEqual((result.stdout, result.stderr), ("wrapped\n", ""))
        self.assertEqual(self.convert().calls(0), WHOLE_RUN)

    @on_each_mpi
    def test_a_finalize_that_goes_past_the_tracer_still_ends_the_run_in_order(self):
        self.mpirun(1, self.program("libraries.c", "-DENDS_UNSEEN"))
        self.assertEqual(self.convert().calls(0), ["MPI_Init"])
