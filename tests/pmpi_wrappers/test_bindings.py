"""Fortran and Python calls are each recorded once, with their messages."""
from support.mpi_view import MessageTest
from support.packaged import PYTHON, needs_mpi4py
from support.product import on_each_mpi, require_library

CALLS = """Init Comm_rank Comm_dup Comm_set_name Comm_get_name Comm_get_attr Irecv Isend Waitall {}
Allreduce Allreduce Allgatherv Comm_set_errhandler Send Error_class Finalize"""


class Bindings(MessageTest):
    @on_each_mpi
    def test_each_fortran_binding_gives_the_same_calls_and_the_untraced_results(self):
        c_part = self.program("allreduce_in_c.c", "-c")
        for binding in ("INCLUDE", "MODULE", "F08"):
            with self.subTest(binding=binding):
                program = self.program(
                    "bindings.F90", f"-D{binding}", "-fallow-argument-mismatch", str(c_part)
                )
                result = self.mpirun(2, program)
                self.assertEqual((result.stdout, result.stderr), ("from fortran  3  1  2 T\n", ""))
                view = self.convert()
                for rank, call in enumerate(["Send", "Recv"]):
                    self.assertEqual(
                        view.calls(rank), [f"MPI_{name}" for name in CALLS.format(call).split()]
                    )
                self.assertCountEqual(
                    [
                        (row["from"], row["tag"], row["bytes"], row["communicator"])
                        for row in self.table("messages")
                    ],
                    [
                        ("0", "3", "8", "from fortran"),
                        ("1", "3", "12", "from fortran"),
                        ("0", "4", "16", "from fortran"),
                    ],
                )
                files = {place.split(":")[0] for place in self.mpi_view().values(0, 80000001)}
                with self.subTest("source files"):
                    require_library("LIBDW")
                    self.assertEqual(files, {"bindings.F90", "allreduce_in_c.c"})

    @on_each_mpi
    def test_repeated_fortran_calls_are_each_recorded_once_even_if_they_fail(self):
        self.mpirun(1, self.program("repeats.f90", str(self.program("repeats.c", "-c"))))
        turns = ["MPI_Isend", "MPI_Irecv", "MPI_Waitall", "MPI_Isend"] * 20
        self.assertEqual(self.convert().calls(0), ["MPI_Init", *turns, "MPI_Finalize"])
        self.assertEqual(len(self.table("messages")), 20)
        with self.subTest("paths"):
            require_library("LIBDW")
            self.assertEqual(self.mpi_view().values(0, 70000002).count("main"), 80)

    @needs_mpi4py
    def test_mpi4py(self):
        script = """
from mpi4py import MPI
world = MPI.COMM_WORLD
if world.rank == 0:
    world.send("text", dest=1, tag=5)
    world.Send(bytearray(33), dest=1, tag=6)
else:
    print(world.recv(source=MPI.ANY_SOURCE))
    world.Recv(bytearray(99), source=0)
"""
        self.assertEqual(self.run_packaged(PYTHON, "-c", script).stdout, "text\n")
        view = self.convert()
        self.assertEqual(
            [
                view.calls(1).count(f"MPI_{name}")
                for name in ("Mprobe", "Mrecv", "Recv", "Finalize")
            ],
            [1] * 4,
        )
        self.assertEqual([arrow[:3] for arrow in self.mpi_view().arrows], [(0, 1, 5), (0, 1, 6)])

    @on_each_mpi
    def test_an_unknown_binding_gives_a_warning(self):
        [notice] = self.notices(self.mpirun(1, self.program("own_binding.c")))
        self.assertIn("the program used MPI, but no call came through", notice)
