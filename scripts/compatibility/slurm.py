"""A Slurm of one node, from Debian's packages, that lives in a scratch folder.

The packages are unpacked and not installed, so no service starts and no system file changes.
"""
import getpass
import ipaddress
import os
import shutil
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep

from commands import CACHE, Command, Skipped, Variables, check, daemon, run
from stacks import is_installed

PACKAGES = ["slurmctld", "slurmd", "slurm-client", "slurm-wlm-basic-plugins", "munge", "libmunge2"]

CONFIGURATION = """\
ClusterName=weft
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
PluginDir={plugins}
PlugStackConfig={folder}/plugstack.conf
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TmpFS={folder}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
KillWait=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes={host} Default=YES
"""


@dataclass
class Slurm:
    tools: Path
    variables: Variables  # What the tools need to find their library and this Slurm.


def unpacked() -> Path:
    prefix = CACHE / "slurm"
    if is_installed("slurm"):
        return prefix
    if not shutil.which("apt-get"):
        raise Skipped("needs Debian's apt-get")
    shutil.rmtree(prefix, ignore_errors=True)
    prefix.mkdir(parents=True)
    check(["apt-get", "download", *PACKAGES], prefix, {}, seconds=600)
    for package in list(prefix.glob("*.deb")):
        check(["dpkg-deb", "--extract", package, "."], prefix, {})
        package.unlink()
    (prefix / "installed").touch()
    return prefix


def free_ports() -> list[int]:
    with socket.create_server(("127.0.0.1", 0)) as one:
        with socket.create_server(("127.0.0.1", 0)) as other:
            return [one.getsockname()[1], other.getsockname()[1]]


def host_on_loopback() -> str:
    """Slurm's daemons listen at the address of the host's name."""
    host = socket.gethostname()
    try:
        if ipaddress.ip_address(socket.gethostbyname(host)).is_loopback:
            return host.split(".")[0]
    except socket.gaierror:
        pass
    raise Skipped(f"the name {host} has no loopback address, so Slurm would listen on a network")


def cancel_jobs(slurm: Slurm, folder: Path) -> None:
    """A step's own daemon would outlive slurmd."""
    run([slurm.tools / "scancel", "--partition=all"], folder, slurm.variables)
    deadline = monotonic() + 20
    while monotonic() < deadline:
        if not run([slurm.tools / "squeue", "--noheader"], folder, slurm.variables).out:
            return
        sleep(0.2)


@contextmanager
def one_node_slurm(folder: Path) -> Iterator[Slurm]:
    host, prefix = host_on_loopback(), unpacked()
    [plugins] = prefix.glob("usr/lib/*/slurm-wlm")
    configuration = folder / "slurm.conf"
    configuration.write_text(
        CONFIGURATION.format(
            host=host, ports=free_ports(), user=getpass.getuser(), folder=folder, plugins=plugins
        )
    )
    (folder / "spool").mkdir()
    key = folder / "munge.key"
    key.touch(0o600)
    key.write_bytes(os.urandom(128))
    variables = {"SLURM_CONF": str(configuration), "LD_LIBRARY_PATH": f"{plugins}:{plugins.parent}"}
    slurm = Slurm(prefix / "usr/bin", variables)

    def server(name: str) -> Path:
        return next((prefix / "usr/sbin").glob(f"{name}*"))

    def node_state() -> str:
        return run([slurm.tools / "sinfo", "--noheader", "--format=%t"], folder, variables).out

    def controller_runs() -> bool:
        return "Running as primary" in (folder / f"{server('slurmctld').name}.log").read_text()

    files = [f"--{name}={folder}/munge.{name}" for name in ("socket", "pid-file", "seed-file")]
    # Without --force, munged insists on a socket that all users can reach.
    munged: Command = [server("munged"), "-F", "--force", f"--key-file={key}", *files]
    slurmctld: Command = [server("slurmctld"), "-D"]
    slurmd: Command = [server("slurmd"), "-D", "-d", server("slurmstepd")]
    with ExitStack() as running:
        running.enter_context(daemon(munged, folder, variables, (folder / "munge.socket").exists))
        running.enter_context(daemon(slurmctld, folder, variables, controller_runs))
        running.enter_context(daemon(slurmd, folder, variables, lambda: node_state() == "idle\n"))
        running.callback(cancel_jobs, slurm, folder)
        yield slurm
