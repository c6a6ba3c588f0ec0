"""What collectives, one-sided calls and file accesses move, and what datatypes are made of."""
import itertools

from support.mpi_view import MessageTest
from support.product import on_each_mpi


class Transfers(MessageTest):
    def record(self, *arguments, **variables):
        self.mpirun(3, self.program("transfers.c"), *arguments, **variables)
        self.convert()
        return self.mpi_view()

    @on_each_mpi
    def test_collectives_are_grouped_with_their_roots_and_bytes(self):
        view = self.record("collectives")
        operations = []
        for _, rows in itertools.groupby(
            self.table("collectives"), lambda row: (row["communicator"], row["number"])
        ):
            rows = list(rows)
            if rows[0]["sent"] != "?":
                operations.append(
                    rows[0]["function"].split("_", 1)[1]
                    + " "
                    + " ".join(
                        f"{r['sent']}/{r['received']}{'*' * (r['root'] == 'root')}" for r in rows
                    )
                )
        self.assertCountEqual(
            operations,
            [
                "Allgather 8/24 8/24 8/24",
                "Gatherv 4/0 8/24* 12/0",
                "Scatter 0/10 0/10 30/10*",
                "Alltoallw 7/3 7/6 7/12",
                "Reduce_scatter 24/4 24/8 24/12",
                "Ireduce 0/12* 12/0 12/0",
                "Bcast_init 0/7 7/0* 0/7",
                "Bcast_init 0/7 7/0* 0/7",
                "Neighbor_alltoall 4/4 8/8 4/4",
                "Bcast 0/6 0/0 6/0*",
            ],
        )
        self.assertEqual(
            view.values(1, 50100001, 50100002, 50100003, 50100004)[3:7],
            [8, 24, "MPI_COMM_WORLD", 1],
        )

    @on_each_mpi
    def test_one_sided_calls_have_window_target_and_bytes(self):
        view = self.record("windows")
        self.assertEqual(view.values(0, 50001000, 50001001), [12, 2, 8, 1, 4, 1])
        self.assertEqual(
            {name for rank in range(3) for name in view.values(rank, 50200002)},
            {"window 1 on MPI_COMM_WORLD"},
        )

    @on_each_mpi
    def test_file_accesses_have_name_and_bytes_and_no_inner_calls(self):
        # These have ROMIO call MPI_ functions itself.
        view = self.record(
            "files", "external32" if self.abi == "mpich" else "native", OMPI_MCA_io="^ompio"
        )
        self.assertEqual(
            " ".join(view.calls(1)[1:-1]).replace("MPI_File_", ""),
            "open set_view write_at_all sync MPI_Barrier sync read_at close",
        )
        self.assertEqual(view.values(1, 50000110), [20, 8])
        self.assertEqual(set(view.values(1, 50200003)), {"data"})

    @on_each_mpi
    def test_datatypes_keep_their_names_and_making(self):
        self.record("datatypes")
        layouts = {(row["name"], row["size"]): row["layout"] for row in self.table("datatypes")}
        self.assertEqual(
            layouts["record", "56"],
            "MPI_Type_create_struct(2, [1, 2], [0, 8], "
            "[MPI_DOUBLE, MPI_Type_vector(3, 2, 4, MPI_INT)])",
        )
        self.assertEqual(
            {(row["datatype"], row["bytes"]) for row in self.table("messages")}, {("record", "112")}
        )
