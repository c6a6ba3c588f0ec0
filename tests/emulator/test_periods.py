"""Threads that take periods of time write the mpi view that one pass writes, byte for byte."""
import json
import os
import random
import shutil

from support.cuts import SCENARIOS, with_counted_calls
from support.hybrid import HybridTest
from support.product import BUILD, INCLUDE, WEFT, long_test, needs, on_each_mpi
from support.product import SANITIZER, files_in, require, too_slow_if_sanitized

EXCHANGES = f"-DEXCHANGES={500 if SANITIZER else 1500}"


class Periods(HybridTest):
    def take_files(self):
        files = files_in(self.folder / "out")
        shutil.rmtree(self.folder / "out")
        return files

    def assert_same(self, found, expected):
        self.assertEqual(found.keys(), expected.keys())
        self.assertEqual([key for key in expected if found[key] != expected[key]], [])

    def convert_with(self, threads):
        tool = BUILD / "tests/convert_in_periods"
        said = self.execute(tool, self.trace, "out", threads, traced=False)
        found = json.loads(said.stdout)
        outputs = {**self.take_files(), "counts": found["counts"], "warnings": said.stderr}
        return found["share"], outputs

    def compare(self):
        """Returns the share of the run that periods have made."""
        _, expected = self.convert_with(0)
        share, found = self.convert_with(3)
        self.assert_same(found, expected)
        return share

    def long_run(self):
        return self.program("long_runs.c", INCLUDE, "-fopenmp", EXCHANGES)

    def share_of(self, scenario):
        # TSan would find fault with the MPI.
        self.mpirun(2, self.long_run(), scenario, TSAN_OPTIONS="report_bugs=0")
        return self.compare()

    def test_names_are_numbered_alike_in_any_period(self):
        self.assertEqual(self.share_of("new_names"), 1)

    @too_slow_if_sanitized
    def test_messages_reach_across_many_periods(self):
        self.assertEqual(self.share_of("far_ends"), 1)

    @too_slow_if_sanitized
    @needs("LIBDW")
    def test_a_binary_that_is_gone_is_remarked_on_once(self):
        program = shutil.copy(self.long_run(), self.folder)
        self.mpirun(2, program, "far_ends", WEFT_BINARIES="none")
        os.remove(program)
        self.assertEqual(self.compare(), 1)
        self.assertEqual(self.convert_with(3)[1]["warnings"].count("cannot be read"), 1)

    @too_slow_if_sanitized
    def test_loops_of_polls_stay_whole(self):
        for scenario in "short_polls", "long_polls":
            with self.subTest(scenario):
                self.assertGreater(self.share_of(scenario), 0)

    @too_slow_if_sanitized
    def test_one_pass_goes_on_from_a_pause(self):
        self.assertTrue(0 < self.share_of("pauses") < 1)

    @too_slow_if_sanitized
    @needs("OMPT")
    def test_one_pass_counts_the_tasks(self):
        self.record(2, "tasks", program=self.long_run())
        self.assertTrue(0 < self.compare() < 1)

    @too_slow_if_sanitized
    def test_one_pass_has_what_checkpoints_lose(self):
        for scenario in [
            "early_start",
            "freed_receive",
            "freed_communicator",
            "unfinished_barrier",
            "unseen_communicator",
        ]:
            with self.subTest(scenario):
                self.assertLess(self.share_of(scenario), 1)

    @too_slow_if_sanitized
    def test_the_command_takes_periods_from_three_threads_on(self):
        require("strace")
        self.mpirun(2, self.long_run(), "far_ends")
        preload = f"LD_PRELOAD={self.program('many_cpus.c', '-shared', '-fPIC')}"
        outputs, reads = [], []
        for jobs in 2, 3:
            watch = "strace", "-f", "-o", "calls", "-e", "trace=openat", "-E", preload
            command = WEFT, "convert", self.trace, "--views", "mpi", "-o", "out", "-j", jobs
            said = self.execute(*watch, *command, traced=False)
            outputs.append({**self.take_files(), "said": said.stdout + said.stderr})
            reads.append((self.folder / "calls").read_text().count(".checkpoints"))
        self.assert_same(*outputs)
        self.assertGreater(reads[1], 2 * reads[0])

    def assert_random_runs_agree(self, seeds):
        shares = []
        for seed in seeds:
            with self.subTest(seed=seed):
                self.mpirun(2, self.program("long_lives.c", INCLUDE, "-pthread"), seed)
                shares.append(self.compare())
        self.assertGreater(sum(shares), len(shares) / 4)

    @too_slow_if_sanitized
    def test_things_of_a_few_kinds_outlive_checkpoints(self):
        self.assert_random_runs_agree([2, 3, 6])

    @long_test
    @on_each_mpi
    def test_things_of_all_kinds_outlive_checkpoints(self):
        self.assert_random_runs_agree(range(50))

    @long_test
    @on_each_mpi
    def test_checkpoints_before_calls_of_any_kind(self):
        choices, shares = random.Random(1), []
        for ranks, source, scenario in SCENARIOS:
            command = [with_counted_calls(self, source), *scenario.split()]
            self.mpirun(ranks, *command, CUTS="")
            calls = sum(self.event_counts()[0].values()) // ranks
            for _ in range(2):
                cuts = [-choices.randint(calls // 6 + 1, calls // 3 + 1) for _ in range(ranks)]
                with self.subTest(scenario=scenario, cuts=cuts):
                    self.mpirun(ranks, *command, CUTS=" ".join(map(str, cuts)))
                    shares.append(self.compare())
        self.assertGreater(sum(shares), len(shares) / 2)
