"""Threads, CPUs, flushes, forks and the run folder."""
import os
import unittest

from support.product import INCLUDE, LIBRARY, ProductTest, compiled, not_sanitized, on_each_mpi
from support.product import tool


class Recording(ProductTest):
    @on_each_mpi
    def test_flushes_show_and_keep_every_call(self):
        for clock in ("auto", "monotonic"):
            self.mpirun(2, self.program("process.c"), "polls", 30000, WEFT_CLOCK=clock)
            view = self.convert()
            for rank in range(2):
                self.assertEqual(
                    view.calls(rank),
                    ["MPI_Init_thread", *["MPI_Comm_size", "MPI_Iprobe"] * 30000, "MPI_Finalize"],
                )
                self.assertEqual(view.values(rank, 7)[:4], ["Flushing", 0, "Flushing", 0])

    @on_each_mpi
    def test_each_thread_gets_a_row_even_if_it_outlives_main(self):
        self.mpirun(1, self.program("process.c"), "threads", WEFT_TMPDIR="local")
        view = self.convert()
        polls = [view.calls(row).count("MPI_Iprobe") for row in range(len(view.rows))]
        self.assertEqual(sorted(polls), [0, 7, *range(2000, 24001, 2000)])
        self.assertEqual(list(self.folder.rglob("*.buffer")), [])

    def test_threads_mark_at_once_without_mpi(self):
        program = compiled("cc", "marks.c", INCLUDE)
        self.assertEqual(self.execute(program, "threads", WEFT_BUFFER_KIB=32).stderr, "")
        view = self.convert()
        self.assertEqual([len(view.values(row, 1000)) for row in range(1, 5)], [20001] * 4)

    @not_sanitized
    def test_a_thread_takes_at_most_2_mib(self):
        heap = int(self.mpirun(1, self.program("process.c"), "memory").stdout.split()[0])
        self.assertGreater(heap, 100_000)
        self.assertLess(heap + (512 << 10), 2 << 20)

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    @on_each_mpi
    def test_a_bound_thread_shows_on_its_cpu_and_an_unbound_one_on_the_virtual(self):
        first, second = sorted(os.sched_getaffinity(0))[:2]
        self.mpirun(1, self.program("process.c"), "moves", first, second)
        self.convert()
        cpus = self.view("cpu")
        for call, row in [
            ("MPI_Comm_rank", f"CPU 0.{first}"),
            ("MPI_Comm_size", f"CPU 0.{second}"),
            ("MPI_Barrier", "vCPU 0.*"),
        ]:
            self.assertEqual(
                [name for i, name in enumerate(cpus.rows) if call in cpus.calls(i)], [row]
            )

    @on_each_mpi
    def test_children_and_shells_leave_the_stream_alone(self):
        self.mpirun(2, "sh", "-c", f"date >/dev/null; {self.program('process.c')} forks")
        self.assertEqual(len(list(self.trace.glob("*/*.stream"))), 2)
        self.assertEqual(
            self.convert().calls(1), ["MPI_Init_thread", *["MPI_Iprobe"] * 15, "MPI_Finalize"]
        )

    @on_each_mpi
    def test_processes_that_never_start_mpi_write_and_say_nothing(self):
        for command in (["sh", "-c", "ls /"], [self.program("life_cycle.c"), "never"]):
            self.assertEqual(self.mpirun(2, *command).stderr, "")
        self.assertEqual(list(self.folder.iterdir()), [])

    @on_each_mpi
    def test_runs_into_one_folder_stay_apart_and_the_newest_is_the_default(self):
        program = self.program("process.c")
        self.mpirun(2, program, "polls", 1)
        self.mpirun(3, "env", f"LD_PRELOAD={LIBRARY}", program, "polls", 2, traced=False)
        self.execute(program, "polls", 3)
        self.assertEqual(self.convert().calls(0).count("MPI_Iprobe"), 3)
        for run, ranks in [(1, 2), (2, 3)]:
            self.trace = self.folder / f"weft-trace/run-00{run}"
            view = self.convert()
            self.assertEqual(
                [view.calls(row).count("MPI_Iprobe") for row in range(len(view.rows))],
                [run] * ranks,
            )

    @on_each_mpi
    def test_runs_at_the_same_time_stay_apart(self):
        launch = tool(self.abi, "mpirun"), "-n", 2, self.program("process.c"), "polls"
        jobs = []
        for polls in 1, 2, 3:
            scratch = self.folder / str(polls)
            scratch.mkdir()
            jobs.append(self.start(*launch, polls, TMPDIR=scratch))
        for job in jobs:
            job.communicate()
        counts = []
        for self.trace in list(self.trace.glob("run-*")):
            view = self.convert()
            counts.append([view.calls(row).count("MPI_Iprobe") for row in range(len(view.rows))])
        self.assertEqual(sorted(counts), [[1, 1], [2, 2], [3, 3]])

    def test_a_launcher_without_a_job_id_still_gets_a_run_for_each_launch(self):
        for polls in (1, 2):
            self.execute(self.program("process.c"), "polls", polls, ALPS_APP_PE=0)
        runs = sorted(run.name for run in self.trace.glob("run-*"))
        self.assertEqual(runs, ["run-001", "run-002"])

    @on_each_mpi
    def test_a_job_ends_when_only_some_ranks_are_traced(self):
        command = [self.program("process.c"), "polls", 1]
        self.mpirun(
            1, "env", f"LD_PRELOAD={LIBRARY}", *command, ":", "-n", 1, *command, traced=False
        )
        self.assertIn("it has nothing of rank 1", self.weft("convert", self.trace).stderr)

    def test_a_descriptor_that_the_program_takes_over_is_left_to_it(self):
        self.mpirun(1, self.program("process.c"), "takes_descriptor")
        self.assertEqual(self.convert().calls(0).count("MPI_Iprobe"), 100000)
