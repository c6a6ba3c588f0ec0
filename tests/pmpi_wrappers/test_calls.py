"""Which calls are seen, wherever they come from."""
import re
import shutil
import subprocess

from support.environment import QUICK_START
from support.product import (
    LIBRARY,
    MPIS,
    SANITIZER,
    ProductTest,
    compiled,
    on_each_mpi,
    on_each_mpi_with,
)

SHARED_OBJECT = ("-shared", "-fPIC")


class Calls(ProductTest):
    @on_each_mpi
    def test_calls_before_init_and_after_finalize_are_recorded_but_no_clock_read(self):
        self.assertEqual(self.mpirun(1, self.program("life_cycle.c"), "plain").stdout, "0 1\n")
        self.assertEqual(
            self.convert().calls(0),
            ["MPI_Initialized", "MPI_Init", "MPI_Finalize", "MPI_Finalized"],
        )

    @on_each_mpi
    def test_an_mpi_that_probes_the_machine_and_hooks_the_allocator_is_traced(self):
        self.mpirun(2, self.program("process.c"), "threads", **dict.fromkeys(QUICK_START))
        counts, warnings = self.event_counts()
        self.assertEqual((counts["MPI_Iprobe"], warnings), (2 * 156007, ""))

    @on_each_mpi
    def test_settings_choose_functions_and_families(self):
        self.mpirun(
            1,
            self.program("life_cycle.c"),
            "callbacks",
            WEFT_EXCLUDE="common, communicators,MPI_Barrier",
            WEFT_INCLUDE="mpi_wtime,*_c2f,MPI_Comm_d*",
        )
        self.assertEqual(
            self.convert().calls(0),
            [
                "MPI_Init",
                "MPI_Wtime",
                "MPI_File_c2f",
                "MPI_Comm_dup",
                "MPI_Comm_dup",
                "MPI_Finalize",
            ],
        )

    @on_each_mpi
    def test_calls_from_callbacks_nest(self):
        self.mpirun(2, self.program("life_cycle.c", "-O2"), "callbacks")
        self.assertEqual(
            self.convert().values(1, 25)[-8:-2],
            ["MPI_Comm_free", 0, "MPI_Finalize", "MPI_Barrier", "MPI_Finalize", 0],
        )
        self.assertRegex(
            self.weft("dump", "--summary", self.trace).stdout, r" 4  enters MPI_Comm_free"
        )

    @on_each_mpi
    def test_finalize_from_a_destructor_ends_the_trace_in_order(self):
        # MPICH 5 takes leave of its launcher before the destructors run, and only if it has been
        # finalized. Otherwise the first rank to close its connection gets the other one killed,
        # traced or not. So a shell around each rank holds the connection until both have ended,
        # and notes its status: the launcher's is that of a shell that it may have killed.
        script = '"$0" late; echo $? >>ended; until [ $(wc -l <ended) = 2 ]; do sleep 0.01; done'
        self.mpirun(2, "sh", "-c", script, self.program("life_cycle.c"), status=None)
        self.assertEqual((self.folder / "ended").read_text(), "0\n0\n")
        self.assertEqual(self.convert().calls(1)[-1], "MPI_Finalize")

    @on_each_mpi_with("MPI_Bcast_c")
    def test_sessions_and_large_counts_are_recorded(self):
        self.mpirun(2, self.program("life_cycle.c"), "session")
        self.assertEqual(
            self.convert().calls(1)[1:5],
            [
                "MPI_Session_init",
                "MPI_Group_from_session_pset",
                "MPI_Comm_create_from_group",
                "MPI_Bcast_c",
            ],
        )

    @on_each_mpi
    def test_a_call_site_is_the_address_in_the_program(self):
        program = self.program("life_cycle.c", "-no-pie")
        self.mpirun(1, program, "plain")
        events = self.weft("dump", self.trace).stdout
        # A sample may fall between the definition of the call's frames and its entry.
        entry = re.search(r"enters MPI_Init frame=(\d+)", events)
        addresses = {}
        for first, listed in re.findall(r"pFd .* first=(\d+)(.*)", events[: entry.start()]):
            addresses.update(enumerate(re.findall(r"0x\w+", listed), int(first)))
        site = addresses[int(entry[1])]
        place = subprocess.run(
            ["addr2line", "-e", program, hex(int(site, 16) - 1)],
            check=True,
            capture_output=True,
            text=True,
        ).stdout
        path, line = place.split()[0].split(":")
        with open(path) as source:
            self.assertIn("MPI_Init(", source.readlines()[int(line) - 1])

    @on_each_mpi
    def test_a_plugin_with_a_private_mpi_is_traced(self):
        self.mpirun(2, compiled("cc", "host.c"), "plugin", self.program("plugin.c", *SHARED_OBJECT))
        self.assertEqual(self.convert().calls(1), ["MPI_Init", "MPI_Barrier", "MPI_Finalize"])

    @on_each_mpi
    def test_calls_through_dlsym_are_reported_as_unseen(self):
        result = self.mpirun(1, compiled("cc", "host.c"), "direct", MPIS[self.abi]["library"])
        self.assertIn("nothing was recorded", self.notices(result)[0])

    @on_each_mpi
    def test_looking_for_unseen_calls_at_exit_runs_no_constructor_again(self):
        preload = f"LD_PRELOAD={SANITIZER} {compiled('cc', 'greeter.c', *SHARED_OBJECT)} {LIBRARY}"
        host = compiled("cc", "host.c"), "direct", MPIS[self.abi]["library"]
        for program in host, [self.program("own_binding.c")]:
            result = self.mpirun(1, "env", preload, *program, traced=False)
            self.assertEqual(result.stdout.count("constructed"), 1)
            self.assertIn("nothing was recorded", result.stderr)

    @on_each_mpi
    def test_a_first_call_from_a_destructor_runs_no_constructor_again(self):
        helper = self.program("greeter.c", *SHARED_OBJECT, "-DENDS_MPI")
        user = self.program("plugin.c", *SHARED_OBJECT, "-Wl,--no-as-needed", str(helper))
        plugin = self.program("plugin.c", *SHARED_OBJECT, f'-DSUCCESSOR="{user}"')
        result = self.mpirun(1, compiled("cc", "host.c"), "plugin", plugin)
        self.assertEqual(result.stdout.count("constructed"), 1)
        self.assertEqual(self.convert().calls(0), ["MPI_Init", "MPI_Barrier", "MPI_Finalize"])

    def test_a_weak_reference_learns_that_there_is_no_mpi(self):
        self.assertEqual(self.execute(compiled("cc", "host.c"), "weak").stderr, "")

    def test_an_unknown_mpi_is_named_once_and_calls_pass_through(self):
        stub = compiled("cc", "stub_mpi.c", *SHARED_OBJECT)
        [notice] = self.notices(
            self.execute(compiled("cc", "stub_mpi.c", "-DUSER", str(stub)), status=37)
        )
        self.assertIn(str(stub), notice)
        self.assertFalse(self.trace.exists())

    @on_each_mpi
    def test_a_later_tool_sees_the_calls_too_and_an_earlier_one_is_reported(self):
        other = self.program("counter_tool.c", *SHARED_OBJECT)
        command = [self.program("process.c"), "polls", 2]
        result = self.mpirun(1, "env", f"LD_PRELOAD={LIBRARY}:{other}", *command, traced=False)
        self.assertEqual((result.stdout, result.stderr), ("counted\ncounted\ndone\n", ""))
        self.assertEqual(self.convert().calls(0).count("MPI_Comm_size"), 2)

        result = self.mpirun(1, "env", f"LD_PRELOAD={other}:{LIBRARY}", *command, traced=False)
        self.assertEqual(result.stdout, "counted\ncounted\ndone\n")
        self.assertIn("put libtrace.so first", self.notices(result)[0])

    @on_each_mpi
    def test_two_copies_of_the_tracer_record_each_call_once(self):
        copy = shutil.copy(LIBRARY, self.folder)
        result = self.mpirun(
            2, self.program("process.c"), "polls", 2, LD_PRELOAD=f"{LIBRARY} {copy}"
        )
        self.assertEqual(result.stderr, "")
        self.assertEqual(len(list(self.trace.glob("run-*"))), 1)
        self.assertEqual(self.convert().calls(0).count("MPI_Iprobe"), 2)
