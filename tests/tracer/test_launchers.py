"""Under any launcher, one launch is one run with every rank, and the program's line is its own."""
import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from support.launchers import HYDRAS, OPEN_MPIS, LauncherTest, require_stack, slurm, stacks, under
from support.product import LIBRARY, SANITIZER, WEFT, compiled, require

PRELOAD = f"LD_PRELOAD={SANITIZER} {LIBRARY}".replace("= ", "=")
PRINT_ARGUMENTS = ["sh", "-c", 'echo "$*"', "sh"]
SHOW_PRELOAD = ["/bin/sh", "-c", 'echo "$LD_PRELOAD"; exec "$@"', "sh"]


def for_shell(command):
    return shlex.join(map(str, command))


def at_once(*commands):
    return " & ".join(map(for_shell, commands)) + " & wait"


class Launches(LauncherTest):
    def polls(self, count):
        return [self.program("process.c"), "polls", count]

    def other_library(self):
        return compiled("cc", "no_perf.c", "-shared", "-fPIC", "-Dsyscall=unused")

    def assert_launches_in_each_way(self, launcher):
        """With the tracer in the launcher, and in the ranks alone."""
        self.execute(*launcher, *self.polls(1))
        self.execute(WEFT, "run", "--", *launcher, *self.polls(2), traced=False)
        self.execute(*launcher, "env", PRELOAD, *self.polls(3), traced=False)
        self.assert_runs([1, 1], [2, 2], [3, 3])

    def assert_launches_stay_apart(self, launcher):
        """Rank 0 of one launch and rank 1 of the next must not make up a run."""
        for traced in (0, 1):
            parts = [["-n", 1, *self.polls(1)] for _ in range(2)]
            parts[traced][2:2] = ["env", PRELOAD]
            self.execute(*launcher, *parts[0], ":", *parts[1], traced=False)
        self.assertEqual(len(list(self.trace.glob("run-*"))), 2)

    def assert_spawned_jobs_join(self, launcher, **variables):
        (self.folder / "other").mkdir()
        # Intel's shared memory alone cannot spawn, and a singleton's Hydra may signal its group.
        variables.update(I_MPI_FABRICS=None, FI_PROVIDER="tcp", FI_TCP_IFACE="lo")
        self.execute("setsid", "--wait", *launcher, self.program("spawner.c"), **variables)
        self.assertEqual([path.name for path in self.folder.glob("**/run-*")], ["run-001"])
        self.convert()
        ranks = {row[:2] for row in self.mpi_view().states}
        self.assertEqual(ranks, {(1, 1), (2, 1), (2, 2), (3, 1), (3, 2)})


class Mpiexec(Launches):
    @under("mpich", "mpich5")
    def test_pmi_port(self):
        self.assert_launches_in_each_way([self.mpiexec, "-pmi-port", "-n", 2])

    @under("intel")
    def test_intels_script_and_hydra(self):
        self.assert_launches_in_each_way([self.mpiexec.with_name("mpirun"), "-n", 2])

    @under(*HYDRAS)
    def test_two_launches_are_two_runs_even_if_their_ranks_would_fit_together(self):
        self.assert_launches_stay_apart([self.mpiexec])

    @under(*HYDRAS, *OPEN_MPIS)
    def test_a_preload_of_the_users_own_gains_the_tracer(self):
        other = self.other_library()
        option = ["-x" if self.abi == "openmpi" else "-genv", f"LD_PRELOAD={other}"]
        out = self.execute(self.mpiexec, *option, "-n", 2, *SHOW_PRELOAD, *self.polls(1)).stdout
        self.assertEqual(out.count(f"{LIBRARY}:{other}\n"), 2, out)
        self.assert_runs([1, 1])

    @under(*HYDRAS, *OPEN_MPIS)
    def test_a_relative_folder_is_the_launchers_wherever_the_ranks_start(self):
        (self.folder / "other").mkdir()
        elsewhere = ["-n", 1, "-wdir", "other", *self.polls(1)]
        line = [self.mpiexec, *elsewhere, ":", "-n", 1, *self.polls(2)]
        for folder, variables in [
            ("weft-trace", {}),
            ("ours", {"WEFT_DIR": "ours"}),
            ("ovnis", {"OVNI_TRACEDIR": "ovnis"}),
        ]:
            self.trace = self.folder / folder
            self.execute(*line, **variables)
            self.assert_runs([1, 2])

    @under(*HYDRAS, *OPEN_MPIS)
    def test_the_programs_arguments_are_not_read_as_the_launchers(self):
        words = "-genvnone -genv WEFT_DIR a -x WEFT_DIR=b -pmi_args mca_base_env_list c"
        line = [self.mpiexec, "-n", 1, *PRINT_ARGUMENTS, *words.split()]
        self.assertEqual(self.execute(*line).stdout, words + "\n")
        self.assertEqual(self.execute(WEFT, "run", "--", *line, traced=False).stdout, words + "\n")

    @under("mpich3", "mpich5", "intel")
    def test_jobs_that_hydra_spawns_join_the_run(self):
        self.assert_spawned_jobs_join([self.mpiexec, "-n", 1])

    def test_a_bash_script_named_mpirun_keeps_its_variables_and_arguments(self):
        script = self.folder / "mpirun"
        script.write_text('#!/bin/bash\necho "$OWN $WEFT_DIR $*"\n')
        script.chmod(0o755)
        self.assertEqual(self.execute(script, "-n", 2, OWN="1").stdout, f"1 {self.trace} -n 2\n")


class PersistentDvm(Launches):
    def setUp(self):
        super().setUp()
        self.use("openmpi5")
        self.prun = self.enterContext(stacks.persistent_dvm(self.stack, self.folder))

    def test_each_prun_is_a_run(self):
        self.assert_launches_in_each_way([*self.prun, "-n", 2])

    def test_every_part_of_the_line_gets_the_tracer_and_the_users_variables(self):
        (self.folder / "other").mkdir()
        first = ["-x", "OWN", "-x", "PATH", "-n", 1, "sh", "-c", "echo $OWN >seen; exec $*", "sh"]
        second = ["-n", 1, "--wdir", "other", *self.polls(2)]
        self.execute(*self.prun, *first, *self.polls(1), ":", *second, OWN="own")
        self.assertEqual((self.folder / "seen").read_text(), "own\n")
        self.assert_runs([1, 2])


class Singletons(Launches):
    @under("openmpi", "mpich", "openmpi5", "intel")
    def test_each_is_a_run_under_one_weft_run(self):
        script = at_once(self.polls(1), self.polls(2))
        script += "; " + for_shell(self.polls(3))
        self.execute(WEFT, "run", "--", "sh", "-c", script, traced=False)
        self.assert_runs([1], [2], [3])

    @under("openmpi")
    def test_those_of_one_launch_are_the_jobs_of_one_run(self):
        """Hydra gives Open MPI nothing that it understands."""
        require("mpiexec.hydra")
        self.execute("mpiexec.hydra", "-n", 2, *self.polls(3))
        self.convert()
        self.assertEqual({row[:2] for row in self.mpi_view().states}, {(1, 1), (2, 1)})
        self.assertEqual(self.event_counts()[0]["MPI_Iprobe"], 6)

    @under("openmpi", "openmpi5", "mpich5", "intel")
    def test_spawned_jobs_join_the_run_in_a_batch_script_and_after_a_change_of_folder(self):
        self.assert_spawned_jobs_join([], SLURM_JOB_ID=7, SLURM_PROCID=0)


class StandInForSrun(LauncherTest):
    """A script that prints what srun would read, so that no Slurm is needed."""

    def assert_srun_reads(self, line, right, **variables):
        srun = self.folder / "srun"
        srun.write_text('#!/bin/sh\nprintf "%s " $SLURM_EXPORT_ENV "$@"\n')
        srun.chmod(0o755)
        for prefix in ([], [WEFT, "run", "--"]):
            result = self.execute(*prefix, srun, *line.split(), traced=not prefix, **variables)
            self.assertEqual(result.stdout, right.replace("OURS", "LD_PRELOAD,WEFT_DIR") + " ")

    def test_each_spelling_of_the_list_is_widened(self):
        for line, right in [
            ("--export=NONE app", "--export=OURS app"),
            ("-lN 2 -J ls --export none app", "-lN 2 -J ls --export OURS app"),
            ("-n2 --exp=A,B='1,none' app", "-n2 --exp=OURS,A,B='1,none' app"),
            ("--plug-in value --export=A ls", "--plug-in value --export=OURS,A ls"),
            ("--export=A app : --export=B app", "--export=OURS,A app : --export=OURS,B app"),
        ]:
            self.assert_srun_reads(line, right)
        self.assert_srun_reads("app", "OURS app", SLURM_EXPORT_ENV="NONE")

    def test_all_else_stays(self):
        for line in [
            "--export=ALL,A=1 app",
            "app --export=NONE",
            "-n 2 --exclusive ls --export=csv",
            "-u app --export NONE",
            "--plug-in ls --export=csv",
            "--chdir=/x -l ./app --export=csv test",
            "--label app --export=csv test",
            "--plug-in ./app --export=csv test",
            "--comment --export=NONE app",
            "-- app --export=NONE",
        ]:
            self.assert_srun_reads(line, line)


class Slurm(Launches):
    @classmethod
    def setUpClass(cls):
        require_stack("slurm")
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        try:
            cls.slurm = cls.enterClassContext(slurm.one_node_slurm(folder))
        except slurm.Skipped as reason:
            raise unittest.SkipTest(str(reason)) from None

    def setUp(self):
        super().setUp()
        self.use("mpich")
        self.variables = self.slurm.variables
        self.srun = [self.slurm.tools / "srun", "--mpi=pmi2"]

    def batch(self, *lines):
        """The job starts with none of the test's variables."""
        variables = {**self.variables, "UCX_TLS": "self,sm", "PATH": os.environ["PATH"]}
        if SANITIZER:
            variables["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"
        (self.folder / "job").write_text(
            "#!/bin/sh -e\n#SBATCH --export=NONE --ntasks=2 --output=log\n"
            + "".join(f"export {name}={shlex.quote(value)}\n" for name, value in variables.items())
            + "\n".join(lines)
        )
        self.execute(self.slurm.tools / "sbatch", "--wait", "job", traced=False)

    def test_each_srun_is_a_run(self):
        self.assert_launches_in_each_way([*self.srun, "-n", 2])

    def test_a_batch_job_that_exports_nothing(self):
        (self.folder / "other").mkdir()
        self.batch(
            for_shell(["env", PRELOAD, *self.srun, "--chdir", "other", *self.polls(1)]),
            for_shell([WEFT, "run", "--", *self.srun, *self.polls(2)]),
            at_once(["env", PRELOAD, *self.polls(3)], ["env", PRELOAD, *self.polls(4)]),
        )
        self.assert_runs([1, 1], [2, 2], [3], [4])

    def test_values_in_the_list_hold(self):
        other = self.other_library()
        for name, start in [("listed", ""), ("all", "ALL,")]:
            self.trace = self.folder / name
            export = f"--export={start}UCX_TLS,WEFT_DIR={name},LD_PRELOAD={other}"
            out = self.execute(*self.srun, export, "-n", 2, *SHOW_PRELOAD, *self.polls(1)).stdout
            self.assertEqual(out.count(f"{LIBRARY}:{other}\n"), 2, out)
            self.assert_runs([1, 1])


class OddInstallPaths(Launches):
    def install(self, name):
        for source, folder in [(WEFT, "bin"), (LIBRARY, "lib")]:
            (self.folder / name / folder).mkdir(parents=True)
            shutil.copy(source, self.folder / name / folder)
        return self.folder / name / "bin/weft"

    def test_what_the_loader_cannot_take_is_refused_and_doctor_says_so(self):
        for name in ["a:b", "a b;c", "$LIB"]:
            weft = self.install(name)
            result = self.execute(weft, "run", "--", "echo", "ran", traced=False, status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn("neither LD_PRELOAD nor LD_LIBRARY_PATH can hold", result.stderr)
            said = self.execute(weft, "doctor", traced=False, status=1).stdout
            self.assertIn("problem: neither LD_PRELOAD nor LD_LIBRARY_PATH can hold", said)

    @under("mpich")
    def test_the_link_that_the_refusal_suggests_records(self):
        weft, link = self.install("a:b"), self.folder / "libtrace.so"
        link.symlink_to(weft.parents[1] / "lib/libtrace.so")
        preload = f"{SANITIZER} {link}".strip()
        self.execute(weft, "run", "--", self.mpiexec, "-n", 2, *self.polls(1), LD_PRELOAD=preload)
        self.assert_runs([1, 1])
