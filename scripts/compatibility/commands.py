"""Runs the commands of a check, with a time limit and without the caller's own settings."""
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep
from typing import Callable

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("WEFT_BUILD", ROOT / "build")).resolve()
CACHE = Path(os.environ.get("WEFT_STACKS", ROOT / "build/stacks")).resolve()

Command = Sequence[str | Path]
Variables = Mapping[str, str]


class Skipped(Exception):
    """Something cannot run on this host. The text says why."""


class Failed(Exception):
    """Something went wrong. The text says what."""


@dataclass
class Result:
    status: int
    out: str
    err: str


def environment(variables: Variables) -> dict[str, str]:
    """A job's variables would make the launchers use that job's allocation."""
    own = ("WEFT_", "OVNI_", "LD_PRELOAD", "SLURM", "SRUN_", "SBATCH_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(own)}
    return {**kept, **variables}


def stop(process: "subprocess.Popen[str]") -> None:
    """Gives a launcher time to end its ranks, then ends what is left of its group."""
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def run(command: Command, folder: Path, variables: Variables, seconds: int = 60) -> Result:
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment(variables),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            raise Failed(f"{Path(command[0]).name} did not end in {seconds} s") from None
        finally:
            if process.poll() is None:
                stop(process)
    return Result(process.returncode, out, err)


def check(command: Command, folder: Path, variables: Variables, seconds: int = 60) -> Result:
    result = run(command, folder, variables, seconds)
    if result.status != 0:
        said = (result.err or result.out).strip()[-500:]
        raise Failed(f"{Path(command[0]).name} ended with status {result.status}: {said}")
    return result


@contextmanager
def daemon(
    command: Command, folder: Path, variables: Variables, is_ready: Callable[[], bool]
) -> Iterator[None]:
    """Runs a server, which must stay in the foreground, for the length of a block."""
    name = Path(command[0]).name
    log = folder / f"{name}.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment(variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            text=True,
            start_new_session=True,
        )
    try:
        deadline = monotonic() + 30
        while not is_ready():
            if process.poll() is not None or monotonic() > deadline:
                raise Failed(f"{name} did not start: {log.read_text()[-500:]}")
            sleep(0.05)
        yield
    finally:
        stop(process)
