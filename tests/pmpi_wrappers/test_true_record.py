"""The record stays true when handles change, arrays are long, or a call never returns."""
import re

from support.mpi_view import MessageTest
from support.product import ROOT, not_sanitized, on_each_mpi, on_each_mpi_with

FORTIFIED = ("-O2", "-D_FORTIFY_SOURCE=2")


class Jumps(MessageTest):
    def jump(self, ranks, *scenario, flags=(), **variables):
        self.mpirun(ranks, self.program("jumps.c", *flags), *scenario, SINGLE_THREAD=1, **variables)

    @on_each_mpi
    def test_a_jump_out_of_an_error_handler_ends_the_call(self):
        for flags in (), FORTIFIED:
            self.jump(2, "out_of_errors", flags=flags)
            self.assert_true_arrows()
            self.assertEqual(
                self.view().values(0, 25)[6:-4],
                [*["MPI_Send", 0, "MPI_Bcast", 0] * 2, "MPI_Barrier", 0],
            )

    @on_each_mpi
    def test_a_jump_out_of_a_hidden_call_ends_it(self):
        self.jump(2, "out_of_errors", WEFT_EXCLUDE="MPI_Bcast")
        self.assert_true_arrows()
        self.assertEqual(self.view().values(0, 25)[6:-4], [*["MPI_Send", 0] * 2, "MPI_Barrier", 0])

    @on_each_mpi
    def test_a_jump_inside_a_callback_leaves_the_outer_call_open(self):
        self.jump(2, "within_a_callback")
        self.assert_true_arrows()
        free = "MPI_Comm_free"
        self.assertEqual(
            self.view().values(0, 25)[8:-4], [free, "MPI_Send", free, "MPI_Comm_size", free, 0]
        )

    @on_each_mpi
    def test_a_thread_that_exits_inside_a_call_ends_it(self):
        self.jump(2, "ends_thread")
        self.assert_true_arrows()
        self.assertEqual(self.view().values(1, 25), ["MPI_Send", 0])

    @on_each_mpi
    def test_a_jump_after_a_call_through_a_bad_pointer_ends_the_call(self):
        for flags in (), FORTIFIED:
            self.jump(1, "out_of_a_bad_call", flags=flags)
            self.weft("convert", self.trace)
            self.assertEqual(
                self.view().values(0, 25)[-6:-2], ["MPI_Reduce_local", 0, "MPI_Barrier", 0]
            )

    @not_sanitized
    @on_each_mpi
    def test_jumps_out_of_a_signal_handler_leave_no_call_open_and_the_recording_on(self):
        for has_own_stack in 0, 1:
            self.jump(1, "out_of_signals", has_own_stack, WEFT_BUFFER_KIB=32)
            self.weft("convert", "-l", self.trace, "--views", "mpi")
            summary = self.weft("dump", "--summary", self.trace).stdout
            counts = {
                (way, name): int(count)
                for count, way, name in re.findall(r"(\d+) +(enters|leaves) (MPI_\w+)", summary)
            }
            for name in "MPI_Comm_size", "MPI_Wait":
                self.assertEqual(counts["enters", name], counts["leaves", name])
            self.assertEqual(counts["enters", "MPI_Comm_rank"], 7)


class Requests(MessageTest):
    @on_each_mpi
    def test_a_request_that_gets_a_new_handle_keeps_its_messages(self):
        self.mpirun(2, self.program("requests.c"), "restarts")
        self.convert()
        arrows = sorted(self.mpi_view().arrows, key=lambda arrow: arrow.received)
        self.assertEqual([arrow.bytes for arrow in arrows], [40000] * 10 + [1])

    @on_each_mpi
    def test_a_long_array_of_requests_is_stored_by_its_changes(self):
        for way in "keep", "swap", "shift":
            self.mpirun(1, self.program("requests.c"), "long_array", way)
            self.convert()
            self.assertCountEqual([arrow.tag for arrow in self.mpi_view().arrows], range(3000))
            summary = self.weft("dump", "--summary", self.trace).stdout
            changes = sum(int(count) for count in re.findall(r"^mR[ad] +(\d+)", summary, re.M))
            self.assertIn(changes, range(4000, 6001), way)

    @on_each_mpi
    def test_a_hang_on_a_long_array_shows_what_is_left_of_it(self):
        for way in "keep", "swap", "shift":
            self.mpirun(1, self.program("requests.c"), "long_array", way, 150, status=None)
            [rank] = self.answer("inspect", self.trace)["ranks"]
            self.assertEqual(rank["call"], "MPI_Waitany")
            self.assertEqual([part["tag"] for part in rank["requests"]], list(range(0, 3000, 150)))


class Queries(MessageTest):
    @on_each_mpi_with("MPI_Session_init")
    def test_sessions_need_no_world_and_outlive_each_other(self):
        self.assertEqual(self.mpirun(2, self.program("sessions.c")).stderr, "")
        self.convert()
        self.assertCountEqual(
            [(arrow.sender, arrow.receiver, arrow.bytes) for arrow in self.mpi_view().arrows],
            [(1, 0, 1), (1, 0, 2), (1, 0, 3)],
        )

    @on_each_mpi
    def test_the_table_of_predefined_datatypes_agrees_with_the_mpi(self):
        table = (ROOT / "pmpi_wrappers/roles/predefined_types.def").read_text()
        names = re.findall(r"^WEFT_\w+\((MPI_\w+)", table, re.M)
        listing = self.folder / "types.h"
        listing.write_text("".join(f"#ifdef {name}\n{name},\n#endif\n" for name in names))
        result = self.mpirun(1, self.program("predefined.c", f'-DTYPES="{listing}"'))
        true = {tuple(line.split()) for line in result.stdout.splitlines()}
        dump = self.weft("dump", self.trace).stdout
        self.assertGreater(len(true), 55)
        self.assertLessEqual(true, set(re.findall(r"datatype=(\w+) size=(\d+) extent=(\d+)", dump)))
