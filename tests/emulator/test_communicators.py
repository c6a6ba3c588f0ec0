"""A communicator has one identity on all its members, however it was made."""
import os
from pathlib import Path

from support.mpi_view import MessageTest
from support.product import MPIS, on_each_mpi, on_each_mpi_with, tool, too_slow_if_sanitized


class Communicators(MessageTest):
    def use(self, abi):
        if abi not in MPIS:
            self.skipTest(f"needs {abi}")
        self.abi = abi

    @on_each_mpi
    def test_random_traffic_over_random_communicators(self):
        self.check_scenarios(
            4, "communicators.c", *(f"random_traffic {seed}" for seed in (1, 2, 3))
        )

    @on_each_mpi
    def test_topologies_and_an_idup_that_starts_late(self):
        self.check_scenarios(4, "communicators.c", "frees", "topologies", "late_idup")
        self.assertEqual(
            self.table("communicators")[-1],
            {"number": "6", "name": "my\\x0acopy", "parent": "1", "members": "0 1 2 3"},
        )

    @too_slow_if_sanitized
    def test_thousands_made_and_freed_in_a_chain(self):
        self.mpirun(2, self.program("communicators.c"), "many")
        rows = self.table("communicators")[4:]
        self.assertEqual(
            [(row["parent"], row["members"]) for row in rows],
            [(str(4 + step), "0 1" if (step + 1) // 1000 % 2 else "1 0") for step in range(6000)],
        )
        self.convert()
        self.assertEqual(
            [(arrow.tag, arrow.send_row[1] - 1) for arrow in self.mpi_view().arrows],
            [(step, int(row["members"][0])) for step, row in enumerate(rows)],
        )

    @on_each_mpi_with("MPI_Session_init")
    def test_sessions(self):
        self.check_scenarios(4, "communicators.c", "sessions")
        self.assertCountEqual(
            [sorted(row["members"].split(" | ")) for row in self.table("communicators")[5:]],
            [["2 0"], ["1 3"], ["1 3", "2 0"]],
        )

    def test_ports_and_sockets(self):
        self.use("openmpi")  # Debian's MPICH has no dynamic processes.
        self.check_scenarios(4, "communicators.c", "ports")

    def test_spawned_jobs_are_further_applications(self):
        self.use("openmpi")
        self.mpirun(2, self.program("communicators.c"), "spawns")
        self.convert()
        self.assertEqual(
            [
                (arrow.send_row[:2], arrow.receive_row[:2], arrow.tag, arrow.bytes)
                for arrow in self.mpi_view().arrows
            ],
            [
                ((1, 2), (2, 2), 0, 7),
                ((2, 2), (1, 1), 0, 9),
                ((1, 2), (3, 2), 1, 7),
                ((3, 2), (1, 1), 0, 9),
            ],
        )
        header, *lines = (self.trace / "mpi.prv").read_text().splitlines()
        listed = sum(line[0] in "ci" for line in lines)
        self.assertTrue(header.endswith(":3" + ":2(1:1,1:1)" * 3 + f",{listed}"), header)

    def test_jobs_that_a_program_without_a_launcher_spawns_join_its_run(self):
        self.use("openmpi")
        daemons = Path(tool(self.abi, "mpirun")).parent
        self.execute(
            self.program("communicators.c"), "spawns", PATH=f"{daemons}:{os.environ['PATH']}"
        )
        self.convert()
        self.assertEqual(len(self.mpi_view().arrows), 4)
