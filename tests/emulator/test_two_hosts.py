"""A real run on two hosts whose clocks disagree."""
import re
import shutil
import subprocess
import unittest

from support.launchers import OPEN_MPIS, LauncherTest, under
from support.product import LIBRARY, ROOT, SANITIZER, WEFT, compiled, on_each_mpi

ISOLATED = ["unshare", "-rnmu"]
PROBE = (
    "unshare -T true && mount -t sysfs sysfs /sys && ip link add name one type veth peer name other"
)


@unittest.skipIf(
    subprocess.run([*ISOLATED, "sh", "-c", PROBE], capture_output=True).returncode,
    "needs namespaces",
)
class TwoHosts(LauncherTest):
    def on_both(self, program, prefix=(), options=(), beta_prefix=()):
        remote = self.folder / "remote"
        hosts = {
            "openmpi": [
                "--mca",
                "plm_rsh_agent",
                remote,
                "--host",
                "alpha,beta",
                "--bind-to",
                "none",
            ],
            "mpich": ["-launcher", "rsh", "-launcher-exec", remote, "-hosts", "alpha,beta"],
        }[self.abi]
        result = self.execute(
            *ISOLATED,
            ROOT / "tests/support/two_hosts.sh",
            *prefix,
            self.mpiexec,
            *hosts,
            *options,
            "-n",
            1,
            *program,
            ":",
            "-n",
            1,
            *beta_prefix,
            *program,
            traced=False,
            UCX_TLS="tcp,self",
            PRTE_MCA_rmaps_default_mapping_policy="node",
            OMPI_MCA_oob_tcp_if_include="10.77.0.0/24",
            OMPI_MCA_btl_tcp_if_include="10.77.0.0/24",
        )
        (self.folder / "ready").unlink()
        return result

    def launch(self, *how):
        self.on_both([self.program("requests.c"), "ping_pong"], *how)
        self.assert_true_arrows()
        return self.weft("convert", self.trace).stdout

    @on_each_mpi
    def test_a_plain_preload_reaches_the_other_host_and_the_clocks_are_aligned(self):
        shim = compiled("cc", "wrong_wall_clock.c", "-shared", "-fPIC")
        self.trace = self.folder / "elsewhere"
        out = self.launch(
            [
                "env",
                f"LD_LIBRARY_PATH={LIBRARY.parent}",
                "LD_PRELOAD=libtrace.so",
                "WEFT_DIR=elsewhere",
            ],
            [],
            ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {shim}" exec "$0" "$@"'],
        )
        self.assertRegex(
            out, r"2 hosts aligned, moved by up to 3.00 s .* uncertainty [\d.]+ [num]s"
        )
        self.assertEqual(
            re.findall("alpha|beta", (self.trace / "mpi.row").read_text())[:2], ["alpha", "beta"]
        )

    @under("mpich", *OPEN_MPIS)
    def test_run_reaches_it_whatever_the_user_does_to_the_environment(self):
        for options in {
            "openmpi": [["-x", "PATH"], ["--mca", "mca_base_env_list", "PATH"]],
            "mpich": [["-genvlist", "UCX_TLS"]],
        }[self.abi]:
            self.assertIn("2 hosts aligned", self.launch([WEFT, "run", "--"], options))

    def assert_exports(self, *options, **variables):
        """The user's variable OWN arrives, and the tracer with a folder that is hard to list."""
        self.trace = self.folder / "a=b"
        settings = {"HOME": self.folder, "OWN": "own", "WEFT_DIR": self.trace, **variables}
        assignments = [f"{name}={value}" for name, value in settings.items()]
        prefix = ["env", *assignments, WEFT, "run", "--"]
        checker = ["sh", "-c", 'echo "$OWN" >seen; exec "$0" "$@"']
        # Open MPI 5 applies --tune to one part of the line.
        self.assertIn("2 hosts aligned", self.launch(prefix, options, [*options, *checker]))
        self.assertEqual((self.folder / "seen").read_text(), "own\n")
        shutil.rmtree(self.trace)

    @under(*OPEN_MPIS)
    def test_open_mpi_has_a_list_in_a_variable_or_a_file(self):
        self.assert_exports(OMPI_MCA_mca_base_env_list="OWN")
        self.assert_exports(OMPI_MCA_mca_base_env_list="OWN;LD_PRELOAD=libm.so.6")
        (self.folder / "tuning").write_text("-x OWN\n")
        self.assert_exports("--tune", "tuning")
        (self.folder / ".openmpi").mkdir()
        (self.folder / ".openmpi/mca-params.conf").write_text("  mca_base_env_list = OWN\n")
        self.assert_exports()

    @under("openmpi")
    def test_open_mpi_4_has_a_file_elsewhere_or_a_delimiter_of_its_own(self):
        if not re.search(r"\) 4\.", self.execute(self.mpiexec, "--version").stdout):
            self.skipTest("needs Open MPI 4")
        for text in ["mca_base_env_list = PATH,OWN\nmca_base_env_list_delimiter = ,\n", "-x OWN\n"]:
            (self.folder / "parameters").write_text(text)
            self.assert_exports(OMPI_MCA_mca_base_param_files=self.folder / "parameters")

    @under("mpich")
    def test_hydra_is_told_to_export_nothing(self):
        preload = ["env", f"LD_PRELOAD={SANITIZER} {LIBRARY}"]
        needed = ["-genv", "UCX_TLS", "tcp,self"]
        self.assertIn("2 hosts aligned", self.launch(preload, [*needed, "-genvnone"]))
        self.assertIn("2 hosts aligned", self.launch(preload, needed, ["-envnone"]))
        self.assertIn("2 hosts aligned", self.launch([*preload, "HYDRA_ENV=none"], needed))

    @under("mpich", *OPEN_MPIS)
    def test_run_reaches_it_from_a_path_with_a_space(self):
        for source, folder in [(WEFT, "a b/bin"), (LIBRARY, "a b/lib")]:
            (self.folder / folder).mkdir(parents=True)
            shutil.copy(source, self.folder / folder)
        weft = self.folder / "a b/bin/weft"
        options = ["-genvlist", "UCX_TLS"] if self.abi == "mpich" else []
        self.assertIn("2 hosts aligned", self.launch([weft, "run", "--"], options))

    def test_the_watchdog_ends_no_job_of_which_it_sees_a_part(self):
        script = """touch log; "$@" 2>log &
            until grep -q Deadlock log; do sleep 0.1; done; sleep 1; kill $!; wait"""
        watched = ["sh", "-ec", script, "-", WEFT, "run", "--hang-after", "200ms", "--"]
        self.on_both([self.program("hangs.c"), "blocks"], watched)
        log = (self.folder / "log").read_text()
        self.assertRegex(log, "cannot see rank 1 on beta: .* not certain")
        self.assertNotIn("ends the job", log)

    @on_each_mpi
    def test_workers_on_both_hosts_convert_and_report_as_one_process_does(self):
        self.launch([WEFT, "run", "--"], [])
        self.on_both([WEFT, "convert", self.trace, "-o", self.folder / "out", "--distributed"])
        for name in ["mpi.prv", "mpi.pcf", "thread.prv", "cpu.prv"]:
            self.assertEqual(
                (self.folder / "out" / name).read_text(), (self.trace / name).read_text()
            )
        report = ["report", self.trace, "--json"]
        self.assertEqual(
            self.on_both([WEFT, *report, "--distributed"]).stdout, self.weft(*report).stdout
        )
