"""weft doctor says whether a program can be traced, and why nothing was recorded."""
import shutil

from support.product import LIBRARY, WEFT, ProductTest, compiled, not_sanitized, on_each_mpi
from support.product import require, tool


class Doctor(ProductTest):
    def doctor(self, *arguments, status=1, weft=WEFT, **variables):
        return self.execute(
            weft, "doctor", *arguments, traced=False, status=status, **variables
        ).stdout

    @on_each_mpi
    def test_a_program_that_fits_and_one_whose_back_end_is_missing(self):
        title = {"openmpi": "Open MPI", "mpich": "MPICH"}[self.abi]
        said = self.doctor(self.program("process.c"), status=0)
        self.assertRegex(said, rf"uses {title} \D*\d+\.\d+")
        self.assertIn(f"the back end for {title} fits", said)
        for source, folder in [(WEFT, "bin"), (LIBRARY, "lib")]:
            (self.folder / folder).mkdir()
            shutil.copy(source, self.folder / folder)
        said = self.doctor(self.program("process.c"), weft=self.folder / "bin/weft")
        self.assertIn(f"no back end for {title}", said)

    def test_the_clock_is_the_one_that_a_run_uses(self):
        for setting in ["auto", "monotonic"]:
            self.mpirun(1, self.program("process.c"), "polls", 1, WEFT_CLOCK=setting)
            header = (max(self.trace.glob("run-*")) / "rank0.thread0.stream").read_bytes()
            has_ticks = header[24:32] != bytes(8)
            said = self.doctor(status=0, WEFT_CLOCK=setting)
            self.assertIn("the cycle counter" if has_ticks else "CLOCK_MONOTONIC", said)

    def test_programs_that_cannot_be_traced(self):
        (self.folder / "init.c").write_text(
            'const char* message = "ompi_mpi_init failed"; int main() {}'
        )
        self.assertIn(
            "is linked statically", self.doctor(compiled("cc", self.folder / "init.c", "-static"))
        )
        self.assertIn(
            "has its MPI linked statically", self.doctor(compiled("cc", self.folder / "init.c"))
        )
        stub = compiled("cc", "stub_mpi.c", "-shared", "-fPIC", "-Wl,--defsym=PMPI_Init=MPI_Init")
        shutil.copy(stub, self.folder / "libmpi_stub.so")
        user = compiled("cc", "stub_mpi.c", "-DUSER", f"-L{self.folder}", "-lmpi_stub")
        self.assertIn("needs libmpi_stub.so, which the loader does not find", self.doctor(user))
        self.assertIn("its ABI is neither", self.doctor(user, LD_LIBRARY_PATH=self.folder))
        self.assertIn("links no MPI", self.doctor("ls", status=0))
        self.assertIn("cannot open nowhere", self.weft("doctor", "nowhere", status=1).stderr)

    @not_sanitized
    def test_openshmem_is_said_to_go_unrecorded(self):
        require("oshcc", "mpirun.openmpi")
        program = compiled("oshcc", "openshmem.c")
        self.assertRegex(self.doctor(program), "problem: .* OpenSHMEM, whose calls weft does not")
        # Open MPI 4's OpenSHMEM crashes at its end with the patcher, also untraced.
        result = self.execute("mpirun.openmpi", "-n", 1, program, OMPI_MCA_memory="^patcher")
        [notice] = self.notices(result)
        self.assertIn("uses OpenSHMEM, whose calls weft does not record", notice)

    def test_an_environment_that_records_nothing(self):
        self.assertIn("cannot load", self.doctor(LD_PRELOAD="/nowhere/libtrace.so"))
        self.assertIn("cannot be written", self.doctor(WEFT_DIR="/dev/null/trace"))

    def test_a_batch_job_that_exports_nothing_is_no_problem(self):
        self.assertNotIn("problem:", self.doctor(SLURM_EXPORT_ENV="NONE", status=0))

    @on_each_mpi
    def test_ranks_without_the_preload_or_the_folder(self):
        launcher = f"{tool(self.abi, 'mpirun')} -n 2"
        self.assertIn(
            "ranks have the tracer and share", self.doctor("--launcher", launcher, status=0)
        )
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertIn(
            "start without the tracer", self.doctor("--launcher", f"{launcher} env -u LD_PRELOAD")
        )
        self.assertIn(
            "do not see the trace folder",
            self.doctor("--launcher", f"{launcher} env WEFT_DIR=/nowhere"),
        )
        self.assertIn("started no rank", self.doctor("--launcher", "false"))
        command = [self.program("process.c"), "polls", 1]
        self.mpirun(1, *command, ":", "-n", 1, "env", "-u", "LD_PRELOAD", *command)
        self.assertIn("it has nothing of rank 1", self.doctor())
