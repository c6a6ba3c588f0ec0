"""check finds the errors of real runs, and inspect explains their hangs and aborts."""
import tempfile
import time
from pathlib import Path

from support.planted import PlantedTest, line
from support.product import ROOT, needs, on_each_mpi, on_each_mpi_with, tool
from support.random_program import RANKS, RandomProgram


def lines(*names):
    return [line(name, "wrong.c") for name in names]


def by_sites(answer, kind):
    return {tuple(found["sites"]): found for found in answer["problems"] if found["kind"] == kind}


def summary(answer):
    return sorted(
        (found["kind"], found["severity"], found["sites"], found["count"])
        for found in answer["problems"]
    )


class WrongTest(PlantedTest):
    source = "wrong.c"

    def run_to_end(self, *command, is_over=lambda snapshot: False):
        """mpirun can return before the ranks that it killed are gone, or hang after that."""
        self.trace = Path(tempfile.mkdtemp(dir=self.folder))
        with self.start(*command, WEFT_DIR=self.trace) as job, self.ending(job):
            self.inspect_when(job, lambda now: not now["now_ns"] or is_over(now), may_end=True)
        for _ in range(600):
            if (snapshot := self.answer("inspect", self.trace))["now_ns"] is None:
                return snapshot
            time.sleep(0.1)
        self.fail("the job does not end")

    def checked(self, ranks, scenario):
        self.run_to_end(*self.launch(ranks, scenario))
        return self.answer("check", self.trace, status=1)


class FinishedRuns(WrongTest):
    @on_each_mpi
    def test_data_that_differ(self):
        answer = self.checked(3, "mismatches")
        expected = [
            ("operator_mismatch", "error", lines("operators"), 1),
            ("size_mismatch", "error", lines("gatherv"), 1),
            ("type_mismatch", "error", lines("send_ints", "receive_doubles"), 5),
            ("type_mismatch", "error", lines("send_record", "receive_record"), 1),
            ("type_mismatch", "error", lines("bcast_types"), 1),
            ("type_mismatch", "warning", lines("send_long", "receive_int64"), 1),
        ]
        self.assertEqual(summary(answer), sorted(expected))
        record = by_sites(answer, "type_mismatch")[tuple(lines("send_record", "receive_record"))]
        self.assertIn("after 199 equal items, MPI_INT against MPI_FLOAT", record["text"])
        self.assertEqual(
            [frame["function"] for frame in record["calls"][1]["call_path"]],
            ["mismatches", "run_scenario", "main"],
        )
        (uneven,) = by_sites(answer, "size_mismatch").values()
        self.assertRegex(uneven["text"], "rank 2's MPI_Gatherv .* sends rank 0 4 B less")
        markdown = self.weft("check", self.trace, "--markdown", status=1).stdout
        self.assertIn("**error: operator_mismatch**\n\nThe operators differ", markdown)

    @on_each_mpi
    def test_what_is_left_at_the_end(self):
        leaks = lines("leaked_comm", "leaked_type", "leaked_window", "leaked_file")
        expected = [
            ("unfinished_request", "error", lines("overwritten"), 2),
            ("unfinished_request", "error", lines("never_waited"), 100),
            ("unreceived_message", "error", lines("unreceived"), 1),
            *[("leak", "warning", [site], 2) for site in leaks],
        ]
        self.assertEqual(summary(self.checked(2, "leftovers")), sorted(expected))

    @on_each_mpi
    def test_a_run_that_needs_buffering(self):
        ring, bcast = self.checked(3, "buffering")["problems"]
        self.assertEqual(
            [ring[key] for key in ("kind", "sites", "count", "ranks")],
            ["relies_on_buffering", lines("ring_send", "ring_receive"), 3, [0, 1, 2]],
        )
        self.assertIn("did not synchronise a collective", bcast["text"])
        self.assertLessEqual(set(lines("before_bcast", "bcast")), set(bcast["sites"]))

    @on_each_mpi
    def test_a_returned_error_is_only_a_warning_if_the_program_looks_at_it(self):
        answer = self.checked(2, "returned_errors")
        found = {problem["sites"][0]: problem for problem in answer["problems"]}
        ignored, handled, no_epoch = map(found.get, lines("ignored", "handled", "no_epoch"))
        self.assertEqual([ignored["severity"], handled["severity"]], ["error", "warning"])
        self.assertIn("the destination rank 5 is invalid", ignored["text"])
        self.assertIn("outside any epoch", no_epoch["text"])

    def test_right_programs_pass_and_lost_calls_are_trouble(self):
        self.source = "faults.c"
        self.record(2, "late_sender")
        self.assertRegex(self.weft("check", self.trace).stdout, "^No error and no warning in")
        next(self.trace.glob("*/rank1.*stream")).unlink()
        self.assertTrue(self.answer("check", self.trace, status=2)["lacks_calls"])
        self.assertIn("nowhere", self.weft("check", "nowhere", status=2).stderr)

    def test_a_trace_of_format_1_is_checked_as_far_as_it_goes(self):
        answer = self.answer("check", ROOT / "tests/emulator/format_1", status=1)
        self.assertEqual([problem["kind"] for problem in answer["problems"]], ["deadlock"])
        self.assertIn("older weft", answer["findings"][-1])


class Aborts(WrongTest):
    def cause(self, ranks, scenario, rank):
        snapshot = self.run_to_end(*self.launch(ranks, scenario))
        self.assertEqual(snapshot["died_first"], rank)
        return snapshot["problems"][0]

    @on_each_mpi
    def test_the_fatal_error_handler(self):
        problem = self.cause(3, "bad_rank", 2)
        self.assertEqual((problem["kind"], problem["ranks"]), ("failed_call", [2]))
        self.assertIn(
            f"Rank 2 ended the job in MPI_Send at {lines('bad_rank')[0]} in bad_rank (1 MPI_INT to "
            "rank 77 with tag 0, on MPI_COMM_WORLD): the destination rank 77 is invalid",
            problem["text"],
        )

    @on_each_mpi
    def test_a_truncated_message_and_its_sender(self):
        problem = self.cause(2, "truncated", 1)
        self.assertEqual(problem["sites"], lines("truncated", "too_long"))
        self.assertIn("MPI_ERR_TRUNCATE", problem["text"])

    @on_each_mpi
    def test_a_call_whose_arguments_are_not_recorded(self):
        self.assertIn("a count is invalid", self.cause(2, "bad_type", 1)["text"])

    @on_each_mpi
    def test_calls_before_and_after_mpi(self):
        self.assertIn("it comes before MPI_Init", self.cause(1, "too_early", 0)["text"])
        self.assertIn("it comes after MPI_Finalize", self.cause(2, "too_late", 1)["text"])

    @on_each_mpi
    def test_a_crash_inside_mpi_and_one_outside(self):
        problem = self.cause(2, "bad_buffer", 1)
        self.assertEqual(problem["sites"], lines("bad_buffer"))
        self.assertIn("crashed with SIGSEGV in MPI_Send", problem["text"])
        self.assertIn("crashed with SIGABRT outside MPI", self.cause(2, "own_crash", 1)["text"])

    @on_each_mpi
    def test_a_crash_looks_the_same_to_the_program_and_its_launcher(self):
        def outcome(traced):
            program = self.launch(1, "own_crash")
            result = self.execute(*program, traced=traced, status=None)
            return result.stdout[:5], result.returncode

        self.assertEqual(outcome(True), outcome(False))


class Hangs(WrongTest):
    def deadlock(self, scenario, ranks):
        """Inspect's problems, once all ranks are deadlocked. MPIs differ in where they wait."""
        with self.start(*self.launch(ranks, scenario)) as job, self.ending(job):
            snapshot = self.inspect_when(job, lambda shown: len(shown["deadlock"]) == ranks)
        self.assertEqual(
            [rank["waits_for"] for rank in snapshot["ranks"]], [[rank ^ 1] for rank in range(ranks)]
        )
        return " ".join(problem["text"] for problem in snapshot["problems"])

    @on_each_mpi
    def test_matched_probes_loops_of_tests_and_buffered_sends(self):
        text = self.deadlock("hang_in_messages", 6)
        for words in "waits in MPI_Mprobe", "polls with MPI_Test", "waits in MPI_Buffer_detach":
            self.assertIn(words, text)

    @on_each_mpi
    def test_fences_epochs_and_locks(self):
        text = self.deadlock("hang_in_windows", 6)
        for words in "0 waits in MPI_Win_fence", "2 waits in MPI_Win_wait", "5 waits in MPI_":
            self.assertIn(words, text)

    @on_each_mpi
    def test_leaders_groups_and_neighbours(self):
        text = self.deadlock("hang_in_making", 6)
        self.assertRegex(text, "has tag 10 on .* has tag 11 on")
        self.assertIn("rank 2 waits in MPI_Comm_create_group", text)
        self.assertRegex(text, "rank 4's MPI_Neighbor_allgather .* expects data from its neighbour")

    @on_each_mpi_with("MPI_Psend_init")
    def test_a_partition_that_is_never_ready(self):
        self.assertIn("rank 1 waits in MPI_Wait", self.deadlock("hang_in_partitions", 2))


@needs("LIBDW")
class Mutations(WrongTest):
    def verdict_on(self, program, wrong_line):
        """A mutant may finish, abort or hang."""
        mpirun = tool(self.abi, "mpirun")
        self.run_to_end(mpirun, "-n", RANKS, program, wrong_line, is_over=self.hangs)
        return self.answer("check", self.trace, status=1 if wrong_line else 0)

    @staticmethod
    def hangs(snapshot):
        """Each rank has come to its last call."""
        is_quiet = snapshot["now_ns"] - snapshot["at_ns"] > 100e6
        has_error = any(problem["severity"] == "error" for problem in snapshot["problems"])
        return is_quiet and has_error and all(rank["call"] for rank in snapshot["ranks"])

    def check_mutants(self, seed, count):
        written = RandomProgram(seed, 12)
        source = self.folder / "random.c"
        source.write_text(written.text)
        program = self.program(source, "-O0")
        self.assertEqual(self.verdict_on(program, 0)["problems"], [])
        for number in self.sample(written.random.sample(sorted(written.faults), count)):
            with self.subTest(call=written.lines[number - 1]):
                problems = self.verdict_on(program, number)["problems"]
                named = [found["sites"] for found in problems if found["severity"] == "error"]
                self.assertIn(f"random.c:{number}", sum(named, []), problems)

    @on_each_mpi
    def test_the_one_wrong_call_of_a_random_program_is_named(self):
        self.check_mutants(seed=len(self.abi), count=8)
