"""Replays of real runs, and the files that they write."""
import os
import re

from support.packaged import MELT, needs_lammps
from support.planted import PlantedTest
from support.product import INCLUDE, ROOT, WEFT, compiled, needs, on_each_mpi, tool

CHOLESKY = ROOT / "scripts/example/cholesky.c"


class Replay(PlantedTest):
    @on_each_mpi
    @needs("LIBDW")
    def test_a_predicted_run_is_a_trace_for_every_command(self):
        self.record(4, "chain")
        options = "--ideal", "--cpu-ratio", 2, "--latency", "100ms"
        replay = self.answer("replay", self.trace, *options, "-o", "new")
        self.assertEqual(replay["measured_ns"], self.answer("report", self.trace)["elapsed_ns"])
        self.assertAlmostEqual(replay["predicted_ns"], (2 + 3) * 100e6 + 150e6, delta=100e6)
        report = self.answer("report", "new")
        self.assertEqual(
            (report["elapsed_ns"], report["messages"]["matched"]), (replay["predicted_ns"], 3)
        )
        self.assertRegex(report["waits"][0]["site"], r"faults\.c:\d+")
        for command in [
            ("convert", "-l"),
            ("inspect",),
            ("dump",),
            ("diff", self.trace),
            ("replay",),
        ]:
            self.assertEqual(self.weft(*command, "new").stderr, "")
        self.assertIn(
            "measured runs", self.weft("replay", self.trace, "-o", self.trace, status=1).stderr
        )

    def test_a_machine_file_as_people_save_it_and_a_sweep(self):
        self.record(2, "late_sender")
        file = self.folder / "machine.txt"
        file.write_bytes(
            "\ufeff# A cluster\r\n\r\nLatency = 2 us  # one way\r"
            "bandwidth=100Gb/s\r\neager_limit = 8KiB".encode()
        )
        replay = self.answer(
            "replay",
            self.trace,
            "--machine",
            file,
            "--node-latency",
            "1us",
            "--sweep",
            "cpu-ratio=1,4",
        )
        self.assertEqual(
            [
                replay["machine"][key]
                for key in ("latency_ns", "node_latency_ns", "bandwidth", "eager_limit")
            ],
            [2000, 1000, 12.5e9, 8192],
        )
        slow, fast = (point["predicted_ns"] for point in replay["sweep"])
        self.assertEqual(slow, replay["predicted_ns"])
        self.assertLess(fast, slow / 2)
        file.write_text("latency = 2us\nbandwidth = fast\n")
        self.assertIn(
            'machine.txt:2: "fast" is not a rate',
            self.weft("replay", self.trace, "--machine", file, status=1).stderr,
        )
        for wrong in [
            ("--latency", "2"),
            ("--cpu-ratio", "0"),
            ("--sweep", "speed=1"),
            ("--cores", "0"),
        ]:
            self.weft("replay", self.trace, *wrong, status=2)

    def test_a_deadlocked_run_names_its_cycle(self):
        with self.hung("head_to_head", ["MPI_Send"] * 2):
            pass
        self.assertIn("rank 0 waits in MPI_Send", self.weft("replay", self.trace, status=1).stderr)

    @needs_lammps
    def test_an_ideal_lammps_lies_between_its_longest_work_and_its_measured_time(self):
        self.run_packaged("lmp", "-in", MELT)
        # These hold under any load. How near the fitted replay comes is in the benchmark.
        ideal, fitted = (self.answer("replay", self.trace, *way) for way in (["--ideal"], []))
        longest_work = self.answer("report", self.trace)["efficiency"]["communication"]
        self.assertLessEqual(longest_work, ideal["predicted_ns"] / ideal["measured_ns"])
        self.assertLess(ideal["predicted_ns"], ideal["measured_ns"])
        self.assertLess(ideal["predicted_ns"], fitted["predicted_ns"])

    def assert_cholesky(self):
        replay = self.answer("replay", self.trace, "--cores", 4, "-o", "new")
        tasks = replay["tasks"]
        self.assertEqual((tasks["count"], tasks["dependences"]), (120, 252))
        self.assertGreater(tasks["by_cores"][-1]["speedup"], 2)
        self.assertEqual((self.folder / "new/tasks.dot").read_text().count("->"), 252)
        self.assertEqual(
            len(re.findall("^3:", (self.folder / "new/tasks.prv").read_text(), re.M)), 252
        )
        self.assertEqual(
            sum(region["calls"] for region in self.answer("report", "new")["regions"].values()), 120
        )
        self.assertEqual(self.weft("convert", "-l", "new").stderr, "")
        self.assertEqual(self.answer("report", "new")["elapsed_ns"], replay["predicted_ns"])

    def test_annotations_work_without_mpi(self):
        self.execute(compiled("cc", CHOLESKY, INCLUDE, "-lm"))
        self.assertIn("potrf", self.convert().values(0, 60))
        self.assert_cholesky()

    @needs("OMPT")
    def test_openmp_tasks_give_the_same_graph(self):
        one_cpu = ["taskset", "-c", min(os.sched_getaffinity(0))]
        for threads, prefix in (1, []), (2, []), (2, one_cpu):
            command = *prefix, compiled("cc", CHOLESKY, INCLUDE, "-fopenmp", "-lm")
            self.execute(
                WEFT, "run", "--openmp", "--", *command, traced=False, OMP_NUM_THREADS=threads
            )
            self.assert_cholesky()

    def test_fortran_annotations(self):
        self.execute(
            compiled(
                tool(self.abi, "mpif90"),
                ROOT / "tracer/hooks/include/weft.f90",
                ROOT / "tests/programs/tasks.f90",
            )
        )
        tasks = self.answer("replay", self.trace, "--cores", 2)["tasks"]
        self.assertEqual((tasks["count"], tasks["dependences"]), (3, 2))
