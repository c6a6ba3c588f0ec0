"""Arrows are the messages that programs really exchanged."""
from support.mpi_view import MessageTest
from support.product import needs, on_each_mpi, on_each_mpi_with

NOTE, TRACING_DISABLED = 50200004, 14


class Messages(MessageTest):
    @on_each_mpi
    def test_patterns_that_tracers_pair_wrongly(self):
        self.check_scenarios(
            3,
            "messages.c",
            "ring",
            "reversed_waits",
            "twin_communicators",
            "intercommunicator",
            "matched_probes",
            "persistent_and_cancelled",
            "threads",
        )
        rows = [
            row for arrow in self.mpi_view().arrows for row in (arrow.send_row, arrow.receive_row)
        ]
        self.assertEqual(
            {rows.count(row) for row in rows}, {2}, "each worker sends once and receives once"
        )

    @on_each_mpi
    def test_every_way_to_send_receive_and_complete(self):
        self.check_scenarios(2, "requests.c", "modes", "completions", "shared_handles", "probes")
        self.assertNotRegex(self.weft("dump", self.trace).stdout, "mPt.* bytes=-")
        self.check_scenarios(2, "requests.c", "huge")
        [row] = self.table("messages")
        self.assertEqual((row["count"], row["datatype"]), ("4100", "mebibyte"))

    @on_each_mpi_with("MPI_Isendrecv")
    def test_large_counts_isendrecv_and_partitions(self):
        self.check_scenarios(2, "requests.c", "mpi4")

    @on_each_mpi
    def test_errors_are_the_untraced_ones_and_leave_the_pairing_right(self):
        command = self.program("requests.c"), "errors"
        traced = self.mpirun(2, *command).stderr.split()
        self.assert_true_arrows()
        plain = self.mpirun(2, *command, traced=False).stderr.split()
        self.assertNotIn("0", traced[:4])
        self.assertEqual(traced[:7], plain[:7])
        with self.subTest("messages that came early, with statuses ignored"):
            if plain[7] == "0":
                self.skipTest("this MPI reports their truncation only if asked for statuses")
            self.assertEqual(traced[7:], plain[7:])

    @on_each_mpi
    def test_a_send_that_ends_in_an_exception_is_no_message(self):
        for unwinder in [], ["-static-libstdc++", "-static-libgcc"]:
            self.mpirun(2, self.program("throws.cc", *unwinder))
            self.assertEqual(self.convert().values(0, 25)[-8:-2], ["MPI_Send", 0] * 3)
            self.assertEqual([row["count"] for row in self.table("messages")], ["1"])

    @needs("LIBDW")
    @on_each_mpi
    def test_unmatched_messages_are_counted_listed_and_marked(self):
        self.mpirun(2, self.program("requests.c"), "unmatched")
        self.assertIn(
            "0 messages matched, 1 unmatched send and 1 unmatched receive",
            self.weft("convert", self.trace).stdout,
        )
        send, receive = (self.trace / "unmatched.txt").read_text().splitlines()
        self.assertRegex(
            send,
            r"MPI_Send of rank 0 at requests.c:\d+ .* to rank 1, tag 8, 8 bytes, "
            r"on MPI_COMM_WORLD: no receive",
        )
        self.assertRegex(receive, r"MPI_Irecv of rank 1 .* from rank 0, tag 9, .*never completed")
        self.assertEqual(
            (self.mpi_view().arrows, self.mpi_view().values(0, NOTE)), ([], ["Unmatched send"])
        )

    @on_each_mpi
    def test_a_stuck_rank_shows_what_it_waits_for(self):
        self.mpirun(2, self.program("requests.c"), "stuck", status=None)
        [row] = self.table("messages")
        self.assertEqual(
            [row[key] for key in ("from", "to", "tag", "count", "datatype")],
            ["1", "0", "77", "5", "MPI_INT"],
        )

    @on_each_mpi
    def test_only_the_segment_shows_and_messages_across_its_edges_are_labelled(self):
        self.mpirun(2, self.program("requests.c"), "segment", WEFT_START="paused")
        shown = ["MPI_Recv", "MPI_Recv", "MPI_Wait", "MPI_Pcontrol", "MPI_Finalize"]
        self.assertEqual(self.convert().calls(1)[1:], shown)
        view = self.mpi_view()
        self.assertEqual(view.calls(1)[1:], shown)
        self.assertEqual([arrow[:4] for arrow in view.arrows], [(0, 1, 1, 3), (0, 1, 0, 4)])
        self.assertEqual(view.values(0, NOTE), ["Crosses the edge: received while paused"])
        self.assertEqual(
            view.values(1, NOTE),
            ["Crosses the edge: sent while paused", "Crosses the edge: posted while paused"],
        )
        self.assertIn(TRACING_DISABLED, [state for _, _, state in view.states[1, 1, 1]])
        self.assertLess(
            (self.trace / "run-001/rank0.thread0.stream").stat().st_size,
            20000,
            "under a byte a paused call",
        )

    @on_each_mpi
    def test_filtered_calls_do_not_show_but_their_messages_do(self):
        self.mpirun(
            2,
            self.program("requests.c"),
            "completions",
            WEFT_EXCLUDE="asynchronous,requests,MPI_Start",
        )
        self.assert_true_arrows()
        self.assertEqual(
            self.mpi_view().calls(1), ["MPI_Init_thread", "MPI_Recv_init", "MPI_Finalize"]
        )

    def test_failed_polls_fold_and_keep_their_count(self):
        self.mpirun(1, self.program("process.c"), "polls", 100000, WEFT_EXCLUDE="MPI_Comm_size")
        self.convert("--poll-gap", "1s")
        self.assertEqual(
            self.mpi_view().calls(0), ["MPI_Init_thread", "MPI_Iprobe", "MPI_Finalize"]
        )
        self.assertEqual(self.mpi_view().values(0, 50000300), [100000])
