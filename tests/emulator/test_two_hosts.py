"""A real run on two hosts whose clocks disagree."""
import re
import subprocess
import unittest

from support.mpi_view import MessageTest
from support.product import LIBRARY, ROOT, WEFT, compiled, on_each_mpi, tool

ISOLATED = ["unshare", "-rnmu"]
PROBE = "unshare -T true && ip link add a type veth peer name b"


@unittest.skipIf(
    subprocess.run([*ISOLATED, "sh", "-c", PROBE], capture_output=True).returncode,
    "needs namespaces",
)
class TwoHosts(MessageTest):
    def launch(self, prefix, options, beta_prefix=()):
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
        program = [self.program("requests.c"), "ping_pong"]
        self.execute(
            *ISOLATED,
            ROOT / "tests/support/two_hosts.sh",
            *prefix,
            tool(self.abi, "mpirun"),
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
            OMPI_MCA_oob_tcp_if_include="10.77.0.0/24",
            OMPI_MCA_btl_tcp_if_include="10.77.0.0/24",
        )
        self.assert_true_arrows()
        (self.folder / "ready").unlink()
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

    @on_each_mpi
    def test_run_reaches_it_whatever_the_user_does_to_the_environment(self):
        for options in {
            "openmpi": [["-x", "PATH"], ["--mca", "mca_base_env_list", "PATH"]],
            "mpich": [["-genvlist", "UCX_TLS"]],
        }[self.abi]:
            self.assertIn("2 hosts aligned", self.launch([WEFT, "run", "--"], options))
