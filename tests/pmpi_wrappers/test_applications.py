"""Real programs from Debian, which are linked with Open MPI."""
import collections
import re
import shutil
import unittest

from support.mpi_view import MessageTest
from support.packaged import MELT, MELT_CALLS, needs_lammps
from support.product import MPIS, SHARED, needs_shared, require


@unittest.skipUnless("openmpi" in MPIS, "needs Open MPI")
class Applications(MessageTest):
    abi = "openmpi"

    def paramedir(self, prv, cfg):
        """A table as {row: {column: number}}. paramedir exits 0 on garbage, so stderr is read."""
        self.assertEqual(self.execute("paramedir", prv, cfg, "table.txt", traced=False).stderr, "")
        head, *rows = (self.folder / "table.txt").read_text().split("\n\n")[0].splitlines()
        return [dict(zip(head.split(), map(float, row.split("\t")[1:-1]))) for row in rows]

    def assert_known_counts(self, table):
        self.assertEqual(
            [{name: row[name] for name in MELT_CALLS} for row in table], [MELT_CALLS] * 2
        )

    @needs_lammps
    def test_lammps_gives_the_same_results_and_the_known_counts(self):
        def thermodynamics(traced):
            out = self.run_packaged("lmp", "-in", MELT, traced=traced).stdout
            return re.search(r"Step .*(?=Loop time)", out, re.S)[0]

        self.assertEqual(thermodynamics(True), thermodynamics(False))
        view = self.convert()
        self.assert_known_counts(collections.Counter(view.calls(rank)) for rank in range(2))
        with self.subTest("paramedir"):
            require("paramedir")
            self.assert_known_counts(
                self.paramedir(
                    self.trace / "thread.prv", self.trace / "cfg/thread/mpi/call-count.cfg"
                )
            )
            for cfg in self.trace.rglob("*.cfg"):
                prv = self.trace / f"{cfg.relative_to(self.trace).parts[1]}.prv"
                result = self.execute("paramedir", prv, cfg, "out.txt", traced=False)
                self.assertEqual(result.stderr, "")

    @needs_shared
    @needs_lammps
    def test_extraes_configuration_counts_the_same_calls_in_both_traces(self):
        require("paramedir")
        self.run_packaged("lmp", "-in", MELT)
        self.convert()
        self.execute("tar", "xf", SHARED / "paraver/extrae-lammps.tar.zst", traced=False)
        cfg = SHARED / "paraver/mpi-call-count.cfg"
        theirs = self.paramedir("lammps-melt.prv", cfg)
        ours = self.paramedir(self.trace / "mpi.prv", cfg)
        self.assertEqual([{name: row[name] for name in theirs[0]} for row in ours], theirs)
        sample = (self.folder / "lammps-melt.prv").read_text()
        self.assertEqual(len(self.mpi_view().arrows), sample.count("\n3:"))

    @unittest.skipUnless(shutil.which("hpcc"), "needs hpcc")
    def test_hpcc_passes_its_own_checks(self):
        # The order of the lines is HPL's: a problem of 200 in blocks of 40, on a grid of 1 by 2.
        lines = "- - HPL.out 8 1 200 1 40 0 1 1 2 16.0 1 2 1 4 1 2 1 1 1 1 1 1 2 64 0 0 1 8"
        lines += " - 0 1200 0 40"
        (self.folder / "hpccinf.txt").write_text("\n".join(lines.split()) + "\n")
        self.run_packaged("hpcc")
        self.assertIn("Success=1", (self.folder / "hpccoutf.txt").read_text())
        calls = set(self.convert().calls(1))
        self.assertLessEqual(
            {"MPI_Alltoall", "MPI_Testany", "MPI_Comm_split", "MPI_Finalize"}, calls
        )
