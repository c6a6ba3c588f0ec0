"""Only the process that starts MPI is a rank, whatever comes before; and its resources."""
import json

from support.product import INCLUDE, LIBRARY, WEFT, ProductTest, compiled, needs, not_sanitized
from support.product import on_each_mpi, tool


class Starts(ProductTest):
    def starts(self):
        return self.program("starts.c", INCLUDE)

    def assert_one_run_of(self, ranks, processes):
        self.assertEqual([run.name for run in self.trace.glob("run-*")], ["run-001"])
        view = self.convert()
        barriers = [view.calls(row).count("MPI_Barrier") for row in range(len(view.rows))]
        self.assertEqual(sorted(barriers), [0] * (processes - ranks) + [10] * ranks)
        report = self.answer("report", self.trace)
        self.assertEqual((report["complete"], report["ranks"]), (True, ranks))

    @on_each_mpi
    def test_a_child_that_starts_mpi_is_recorded_though_its_parent_is(self):
        self.mpirun(2, self.starts(), "forks")
        self.assert_one_run_of(2, 4)

    @on_each_mpi
    def test_helpers_that_are_linked_with_mpi_take_no_ranks_place(self):
        self.mpirun(2, self.starts(), "helpers")
        self.assert_one_run_of(2, 8)

    def test_the_helpers_of_a_program_without_a_launcher_share_its_run(self):
        self.execute(WEFT, "run", "--", self.starts(), "helpers", traced=False)
        self.assert_one_run_of(1, 4)

    def test_a_rank_that_marks_first_leaves_a_run_that_is_over(self):
        for _ in range(2):
            self.execute(self.starts(), "forks", ALPS_APP_PE=0)
        self.assertEqual(self.convert().calls(0).count("MPI_Barrier"), 10)
        self.assertEqual(len(list(self.trace.glob("run-*/rank0.thread0.stream"))), 2)

    @on_each_mpi
    def test_ranks_that_move_to_folders_of_their_own_share_the_trace_folder(self):
        self.mpirun(2, "env", f"LD_PRELOAD={LIBRARY}", self.starts(), "moves", traced=False)
        self.assert_one_run_of(2, 2)

    @needs("LIBDW")
    def test_the_executable_is_named_after_its_main_thread_has_exited(self):
        self.execute(tool(self.abi, "mpirun"), "-n", 1, self.starts(), "main_exits")
        result = self.weft("report", self.trace, "--json")
        self.assertEqual(result.stderr, "")
        sites = {site["site"].split(":")[0] for site in json.loads(result.stdout)["sites"]}
        self.assertEqual(sites, {"starts.c"})

    @not_sanitized
    def test_an_idle_thread_has_a_row_but_no_arena_and_no_buffer(self):
        # In KiB of address space: 68 are its own stack, and 256 the sampler's.
        for rate, limit in (0, 100), (200, 356):
            printed = self.mpirun(1, self.starts(), "idle", WEFT_SAMPLE=rate).stdout
            before, during, after = map(int, printed.split())
            self.assertLess(max(during, after) - before, 40 * limit)
            self.assertEqual(len(self.convert().rows), 41)

        self.mpirun(1, self.starts(), "idle", "and is killed", status=None)
        self.assertEqual(len(list(self.trace.glob("run-003/*.buffer"))), 1)
        self.assertNotIn("missing", self.weft("convert", self.trace).stderr)
        self.assertEqual(len(self.view().rows), 41)

    def with_counter(self, way, **variables):
        result = self.mpirun(1, self.starts(), way, WEFT_PERF="page-faults", **variables)
        if "perf_event_paranoid" in result.stderr:
            self.skipTest("the kernel refuses perf_event_open")
        [notice] = self.notices(result)
        self.assertIn(notice.removeprefix("weft: "), self.weft("convert", self.trace).stderr)
        dump = self.weft("dump", self.trace).stdout
        # Counts come before each call. Those before the first are zeros, where counting starts.
        return result.stdout, notice, dump.count("enters MPI_") - dump.count("wC=")

    def test_a_counters_descriptor_that_the_program_takes_over_is_left_to_it(self):
        read, notice, bursts_without_counts = self.with_counter("takes_counters")
        self.assertEqual((read, bursts_without_counts), ("8\n", 1))
        self.assertIn("page-faults was closed by the program", notice)

    @not_sanitized
    def test_a_counter_that_the_kernel_takes_away_is_reported_and_resumes(self):
        kernel = compiled("cc", "odd_system.c", "-DLOSES_COUNTER", "-shared", "-fPIC")
        _, notice, without_counts = self.with_counter("plain", LD_PRELOAD=f"{LIBRARY} {kernel}")
        self.assertIn("page-faults was taken away by the kernel", notice)
        self.assertEqual(without_counts, 1)
