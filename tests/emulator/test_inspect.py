"""inspect explains real hangs, while they last and after the kill."""
import os
import signal
import time
from pathlib import Path

from support.planted import PlantedTest, line
from support.product import on_each_mpi


def problems(snapshot):
    return {problem["kind"]: problem for problem in snapshot["problems"]}


class Inspect(PlantedTest):
    def inspect_until(self, holds):
        for _ in range(600):
            if holds(snapshot := self.answer("inspect", self.trace)):
                return snapshot
            time.sleep(0.1)
        self.fail(snapshot)

    def kill(self, snapshot, rank):
        os.kill(snapshot["ranks"][rank]["thread"], signal.SIGKILL)
        return self.inspect_until(lambda shown: shown["ranks"][rank]["state"] == "dead")

    @on_each_mpi
    def test_of_several_dead_ranks_in_a_live_job_none_is_called_the_first(self):
        with self.hung("slow_rank", ["MPI_Recv", "MPI_Recv", None]) as snapshot:
            stat = Path(f"/proc/{snapshot['ranks'][0]['thread']}/stat").read_text()
            launcher = int(stat.rpartition(")")[2].split()[1])
            os.kill(launcher, signal.SIGSTOP)
            try:
                one, two = self.kill(snapshot, 1), self.kill(snapshot, 2)
            finally:
                os.kill(launcher, signal.SIGCONT)
        self.assertEqual((one["died_first"], two["died_first"]), (1, None))
        self.assertEqual(problems(two)["died_first"]["ranks"], [1, 2])

    @on_each_mpi
    def test_a_ring_of_receives(self):
        with self.hung("ring_deadlock", ["MPI_Recv"] * 3 + ["MPI_Finalize"]) as running:
            # The last rank may have entered its call while that first look was being taken.
            later = self.answer("inspect", self.trace)
            self.assertGreater(later["now_ns"], later["at_ns"])
        for snapshot in running, self.answer("inspect", self.trace):
            self.assertEqual(snapshot["deadlock"], [0, 1, 2])
            rank = snapshot["ranks"][2]
            self.assertEqual(
                [rank[key] for key in ("peer", "site", "tag", "count", "communicator")],
                [0, line("ring"), 7, 2, "MPI_COMM_WORLD"],
            )
            self.assertEqual(
                snapshot["datatypes"][0]["layout"], "MPI_Type_vector(3, 1, 4, MPI_INT)"
            )
            self.assertEqual(snapshot["communicators"][0]["groups"], [[0, 1, 2, 3]])
        self.assertIn(
            f"Deadlock: rank 0 waits in MPI_Recv at {line('ring')} in ring_deadlock for rank 1;",
            self.weft("inspect", self.trace).stdout,
        )
        self.assertFalse(self.answer("report", self.trace)["complete"])

    @on_each_mpi
    def test_large_sends_head_to_head(self):
        with self.hung("head_to_head", ["MPI_Send"] * 2) as snapshot:
            self.assertEqual(snapshot["deadlock"], [0, 1])
            self.assertEqual([message["bytes"] for message in snapshot["queued"]], [4 << 20] * 2)

    def test_collectives_in_different_orders(self):
        with self.hung("wrong_order", ["MPI_Barrier", "MPI_Barrier", "MPI_Allreduce"]) as snapshot:
            text = problems(snapshot)["mismatched_collective"]["text"]
            self.assertIn(f"rank 2 calls MPI_Allreduce at {line('odd_collective')}", text)
            self.assertEqual(snapshot["deadlock"], [0, 1, 2])

    @on_each_mpi
    def test_a_near_miss_in_a_waitall(self):
        with self.hung("wrong_tag", ["MPI_Waitall", "MPI_Finalize"]) as snapshot:
            self.assertRegex(problems(snapshot)["near_miss"]["text"], "for tag 42, .* has tag 43")
            requests = snapshot["ranks"][0]["requests"]
            self.assertEqual([request["can_complete"] for request in requests], [True, False])
            self.assertEqual(requests[1]["site"], line("tag_42"))

    @on_each_mpi
    def test_a_slow_rank_and_a_wildcard_are_no_deadlock(self):
        with self.hung("slow_rank", ["MPI_Recv", "MPI_Recv", None]) as snapshot:
            self.assertEqual(snapshot["problems"], [])
        self.assertEqual(self.answer("inspect", self.trace)["deadlock"], [])

    @on_each_mpi
    def test_a_rank_that_never_enters_a_barrier(self):
        with self.hung("skipped_barrier", ["MPI_Barrier", "MPI_Finalize", "MPI_Barrier"]) as shown:
            absent = problems(shown)["absent_from_collective"]
            self.assertEqual(absent["ranks"], [1])
            self.assertIn(line("line_up"), absent["text"])

    @on_each_mpi
    def test_the_rank_that_died_first(self):
        for aborts, words in [(0, "fell silent first"), (1, f"MPI_Abort at {line('crash')}")]:
            self.record(3, "crash", aborts, status=None)
            # mpirun can return before the ranks that it killed are gone.
            snapshot = self.inspect_until(lambda shown: shown["now_ns"] is None)
            self.assertEqual((snapshot["died_first"], snapshot["deadlock"]), (1, []))
            self.assertIn(words, problems(snapshot)["died_first"]["text"])
