"""Whatever ends a rank, all that it had recorded converts."""
import os
import random
import shutil
import time

from support.product import MPIS, SANITIZER, ProductTest, on_each_mpi


class Kills(ProductTest):
    @on_each_mpi
    def test_every_bad_end_keeps_all_events_and_names_the_ranks(self):
        for way, cause in [
            ("kill", "killed"),
            ("segv", "crashed"),
            ("_exit", "killed"),
            ("abort", "MPI_Abort"),
            ("exit", "without MPI_Finalize"),
        ]:
            with self.subTest(way=way):
                self.mpirun(2, self.program("process.c"), "dies", way, status=None)
                warnings = self.weft("convert", self.trace).stderr
                self.assertRegex(warnings, rf"ranks? (0, )?1 did not finish: .*{cause}")
                self.assertIn("rank 0 was last inside MPI_Recv", warnings)
                self.assertNotIn("damaged", warnings)
                view = self.view()
                for rank in range(2):
                    self.assertEqual(view.calls(rank).count("MPI_Iprobe"), 30000)
                self.assertEqual(view.values(0, 25)[-1], "MPI_Recv")
                self.weft("convert", "-l", self.trace, status=1)

    def kill_while_counting(self, delay, **variables):
        """Returns how many calls the program knew it had finished."""
        counter = self.folder / "count"
        counter.write_bytes(bytes(8))
        with self.start(self.program("process.c"), "counts", **variables) as process:
            while counter.read_bytes() == bytes(8) and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(delay)
            process.kill()
        return int.from_bytes(counter.read_bytes(), "little")

    def assert_holds_the_first_calls(self, finished):
        calls = self.view().calls(0)[1:]
        self.assertIn(len(calls) - finished, (0, 1))
        pattern = ["MPI_Comm_size", "MPI_Comm_rank"]
        self.assertTrue(all(call == pattern[bin(i).count("1") % 2] for i, call in enumerate(calls)))

    @on_each_mpi
    def test_kills_at_random_moments_lose_and_repeat_nothing(self):
        moments = random.Random(1)
        for _ in range(15):
            # With the smallest buffer, about half of the time goes into flushes.
            finished = self.kill_while_counting(moments.uniform(0, 0.004), WEFT_BUFFER_KIB=32)
            self.assertNotIn(
                "damaged", self.weft("convert", self.trace, "--views", "thread").stderr
            )
            self.assert_holds_the_first_calls(finished)

    def test_a_thousand_kills_keep_the_exact_count(self):
        self.abi = min(MPIS)  # MPICH starts sooner.
        moments = random.Random(2)
        self.assert_exact_counts(moments, 50)
        with self.subTest("the other 950"):
            if SANITIZER or self.abi != "mpich":
                self.skipTest("too slow under a sanitizer, or without MPICH")
            self.assert_exact_counts(moments, 950)

    def assert_exact_counts(self, moments, kills):
        for _ in range(kills):
            finished = self.kill_while_counting(moments.uniform(0, 0.002), WEFT_BUFFER_KIB=32)
            counts, warnings = self.event_counts()
            recorded = counts["MPI_Comm_size"] + counts.get("MPI_Comm_rank", 0)
            self.assertIn(recorded - finished, (0, 1))
            self.assertNotIn("damaged", warnings)
            shutil.rmtree(self.trace)

    def test_a_buffer_left_on_local_storage_is_found_or_asked_for(self):
        local = self.folder / "local"
        finished = self.kill_while_counting(0, WEFT_TMPDIR=local)
        self.assertEqual(list(self.trace.glob("*/*.buffer")), [])
        self.weft("convert", self.trace)
        self.assert_holds_the_first_calls(finished)

        [buffer] = local.iterdir()
        moved = shutil.move(buffer, self.folder)
        self.assertIn(
            f"copy it from host {os.uname().nodename}", self.weft("dump", self.trace).stderr
        )
        shutil.move(moved, self.trace / "run-001")
        self.assertNotIn("missing", self.weft("convert", self.trace).stderr)
        self.assert_holds_the_first_calls(finished)
