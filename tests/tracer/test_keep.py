"""Under WEFT_KEEP a trace stays small, and what is left of it is exact."""
import collections
import json
import os
import random
import re
import shutil
import time

from support import streams
from support.endurance import Truth
from support.planted import PlantedTest, line
from support.product import INCLUDE, MPIS, WEFT, long_test, needs, on_each_mpi
from support.product import too_slow_if_sanitized, tool

MIB = 1 << 20
DROPPED = "its partner is dropped"


def sizes_of_ranks(trace):
    """What each rank's files took at one moment. A file that goes meanwhile starts it again."""
    while True:
        sizes = collections.Counter()
        try:
            for file in sorted(trace.glob("run-*/*.thread*"), key=lambda f: -len(f.name)):
                sizes[file.name.split(".")[0]] += file.stat().st_size
            return list(sizes.values())
        except FileNotFoundError:
            continue


class KeepTest(PlantedTest):
    source = "hangs.c"

    def traffic(self, ranks, seed, rounds, threads):
        program = self.program("endurance.c", INCLUDE)
        return tool(self.abi, "mpirun"), "-n", ranks, program, "traffic", seed, rounds, threads


class Traffic(KeepTest):
    def assert_no_false_problem(self, command):
        result = self.weft(command, self.trace, "--json", status=None)
        problems = json.loads(result.stdout)["problems"]
        # The program sends before it receives, and leaves some tags for later. A running one is
        # caught in some wait, which is no error.
        passing = {"possible_deadlock", "near_miss"}
        passing |= {"absent_from_collective"} if command == "inspect" else set()
        for problem in problems:
            if problem["kind"] != "relies_on_buffering":
                self.assertIn(problem["kind"], passing)
                self.assertEqual(problem["severity"], "warning", problem["text"])
        self.assertNotIn("damaged", result.stderr)

    def assert_exact(self, ranks, threads, rounds, keep, seed=1):
        """Returns the report."""
        sizes = []
        binding = {"OMPI_MCA_hwloc_base_binding_policy": "none" if ranks == 1 else None}
        command = self.traffic(ranks, seed, rounds, threads)
        with self.start(*command, WEFT_KEEP=keep, **binding) as job:
            while job.poll() is None:
                sizes += sizes_of_ranks(self.trace)
                time.sleep(0.01)
            self.assertEqual((job.returncode, job.stderr.read()), (0, ""))
        self.assertLess(max(sizes), 1.1 * keep)
        self.assertLess(len(list(self.trace.glob("*/rank0.*"))), 20)

        truth, report = Truth(self.folder, ranks), self.answer("report", self.trace)
        self.assertGreater(report["kept_from_ns"], 0)
        self.assertEqual(truth.wrong_totals(report), {})
        self.assertEqual((report["complete"], report["messages"]["unmatched_sends"]), (True, 0))
        table = self.weft("dump", "--messages", self.trace).stdout
        verdicts = truth.judge(table, report["kept_from_ns"])
        self.assertGreater(verdicts["right"], 1000)
        self.assertLessEqual(set(verdicts), {"right", "matched", DROPPED})
        self.assertGreater(verdicts[DROPPED], 0)
        self.assert_no_false_problem("check")
        return report

    @too_slow_if_sanitized
    @on_each_mpi
    def test_totals_and_pairs_are_exact(self):
        self.assert_exact(2, 1, 3000, MIB)

    @too_slow_if_sanitized
    def test_also_in_loops_that_repeat(self):
        self.assert_exact(2, 1, 40_000, MIB, seed=-1)

    def test_also_with_threads_that_share_requests(self):
        self.abi = max(MPIS)  # Open MPI yields its CPU.
        for ranks in self.sample([1, 2]):
            self.setUp()
            self.assert_exact(ranks, 2, 2500 // ranks, MIB)

    @long_test
    def test_also_after_a_hundred_million_calls(self):
        self.abi = max(MPIS)  # MPICH's threads would take hours.
        for ranks, threads, rounds in (1, 2, 700_000), (2, 1, 600_000):
            self.setUp()
            functions = self.assert_exact(ranks, threads, rounds, 8 * MIB)["whole_run"]["functions"]
            self.assertGreater(sum(total["calls"] for total in functions.values()), 10**8)

    @too_slow_if_sanitized
    def test_every_command_works_and_says_what_is_dropped(self):
        self.execute(*self.traffic(2, 1, 3000, 1), WEFT_KEEP="1MiB")
        self.weft("pack", self.trace, "-o", "packed")
        report = self.answer("report", self.trace)
        packed = self.answer("report", "packed")
        for key in "kept_from_ns", "functions", "messages":
            self.assertEqual(packed[key], report[key])
        self.assertEqual(Truth(self.folder, 2).wrong_totals(packed), {})
        commands = ["convert -l", "report", "inspect", "check", "replay", "dump --summary"]
        commands += [f"export -o {to} --to {to}" for to in ["ovni", "clog2", "dimemas", "csv"]]
        for command in commands:
            with self.subTest(command):
                result = self.weft(*command.split(), self.trace, status=int(command == "check"))
                self.assertIn("--keep has dropped", result.stdout + result.stderr)
                # A call whose partner is dropped can take any share of the time, as replay says.
                self.assertNotRegex(result.stderr, "warning: (?!.* of the ranks' time is in )")
        for early in "report --to 1ms", "inspect --at 1ms":
            self.assertIn("has dropped", self.weft(*early.split(), self.trace, status=1).stderr)
        replay = self.answer("replay", self.trace, "--ideal", "--cpu-ratio", 1000)
        self.assertEqual(replay["measured_ns"], report["elapsed_ns"])
        self.assertLess(replay["predicted_ns"], report["elapsed_ns"] / 2)
        gate = self.weft("diff", self.trace, self.trace, "--fail-above", "5%", status=2)
        self.assertRegex(gate.stdout, "no fair comparison.*\n--keep has dropped")

    @too_slow_if_sanitized
    def test_a_job_is_read_while_it_drops(self):
        with self.start(*self.traffic(2, 1, 10**7, 1), WEFT_KEEP="1MiB") as job, self.ending(job):
            self.inspect_when(job, lambda shown: shown["kept_from_ns"] > 0)
            for command in ["inspect", "check"] * 4:
                self.assert_no_false_problem(command)


class Kills(KeepTest):
    abi = min(MPIS)  # MPICH starts sooner.

    def kill_while_dropping(self, delay):
        """Returns how many calls the program knew it had finished."""
        shutil.rmtree(self.trace, ignore_errors=True)
        counter = self.folder / "count"
        counter.write_bytes(bytes(8))
        with self.start(self.program("process.c"), "counts", WEFT_KEEP="1MB") as process:
            while not any(self.trace.glob("*/*.*[1-9][5-9].segment")) and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(delay)
            process.kill()
        return int.from_bytes(counter.read_bytes(), "little")

    def count_dropped(self):
        """The totals of the first checkpoint, less the calls that it carries."""
        with self.start(WEFT, "dump", self.trace, traced=False) as dump:
            calls = [0]
            while "cC]" not in (event := dump.stdout.readline()):
                calls += map(int, re.findall(r"cTc.* calls=(\d+)", event))
                calls += [-1] * ("enters MPI_Comm" in event)
            dump.kill()
        return sum(calls) - 1  # Without MPI_Init.

    def assert_nothing_lost(self, seed, kills):
        moments = random.Random(seed)
        for _ in range(kills):
            finished = self.kill_while_dropping(moments.uniform(0, 0.005))
            self.assertAlmostEqual(sizes_of_ranks(self.trace)[0], 10**6, delta=10**5)
            counts, warnings = self.event_counts()
            self.assertNotIn("damaged", warnings)
            kept = counts["MPI_Comm_size"] + counts["MPI_Comm_rank"]
            self.assertIn(self.count_dropped() + kept - finished, (0, 1))

    def test_kills_at_random_moments_lose_nothing(self):
        self.assert_nothing_lost(1, len(self.sample(range(40))))

    @long_test
    def test_nor_do_a_thousand(self):
        self.assert_nothing_lost(2, 1000)

    @too_slow_if_sanitized
    def test_a_damaged_or_missing_segment_costs_only_what_came_before(self):
        finished = self.kill_while_dropping(0)
        segments = streams.segments_of(*streams.streams_of(self.trace))
        for harm in lambda: os.truncate(segments[2], 20000), segments[5].unlink:
            harm()
            counts, warnings = self.event_counts()
            self.assertRegex(warnings, r"\.segment is (missing or )?damaged")
            kept = counts["MPI_Comm_size"] + counts["MPI_Comm_rank"]
            self.assertIn(self.count_dropped() + kept - finished, (0, 1))


class Folding(KeepTest):
    @needs("LIBDW")
    @on_each_mpi
    def test_polls_and_samples_leave_the_history_before_them(self):
        command = self.launch(2, "computes", 1000)
        out = self.execute(*command, WEFT_KEEP="1MiB", WEFT_SAMPLE=10000).stdout
        tests = sum(map(int, re.findall(r"\d+", out)))
        report = self.answer("report", self.trace)
        self.assertEqual((report["kept_from_ns"], report["messages"]["matched"]), (0, 40))
        self.assertEqual(report["functions"]["MPI_Test"]["calls"], tests)
        self.assertLess(max(sizes_of_ranks(self.trace)), MIB / 8)
        hottest = report["whole_run"]["code"][0]
        self.assertEqual(hottest["site"], line("computes", self.source))
        self.assertAlmostEqual(hottest["time_ns"], 10**9, delta=2 * 10**8)


class Setting(KeepTest):
    def test_a_bad_size_is_refused_or_reported(self):
        for size in ["8", "-1MiB", "lots", "999kB", ""]:
            result = self.weft("run", f"--keep={size}", "--", "true", status=2)
            self.assertIn("at least 1MiB", result.stderr)
        result = self.mpirun(1, self.program("process.c"), "polls", 1, WEFT_KEEP="lots")
        self.assertIn("WEFT_KEEP", result.stderr)
        self.assertEqual(self.event_counts()[0]["MPI_Iprobe"], 1)
