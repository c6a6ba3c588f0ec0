"""Runs the scenarios of faults.c, or of a program like it."""
import contextlib
import json
import subprocess
import time

from support.product import ROOT, WEFT, ProductTest, require_library, tool


def line(name, source="faults.c"):
    """The place of the line that ends with this comment."""
    require_library("LIBDW")
    lines = (ROOT / "tests/programs" / source).read_text().splitlines()
    (number,) = [i + 1 for i, text in enumerate(lines) if f"/* {name} */" in text]
    return f"{source}:{number}"


class PlantedTest(ProductTest):
    source = "faults.c"

    def launch(self, ranks, *arguments, flags=()):
        program = self.program(self.source, f"-I{ROOT}", "-O0", *flags)
        return tool(self.abi, "mpirun"), "-n", ranks, program, *arguments

    def record(self, ranks, *arguments, name="weft-trace", status=0):
        self.execute(*self.launch(ranks, *arguments), WEFT_DIR=name, status=status)
        return name

    def inspect_when(self, job, holds, may_end=False):
        """Inspect's answer on a running job, once it is as wanted."""
        for _ in range(1200):
            time.sleep(0.05)
            shown = self.execute(WEFT, "inspect", self.trace, "--json", traced=False, status=None)
            if shown.returncode == 0 and holds(snapshot := json.loads(shown.stdout)):
                return snapshot
            if job.poll() is not None:
                return None if may_end else self.fail(job.stderr.read())
        self.fail(shown.stdout + shown.stderr)

    @contextlib.contextmanager
    def ending(self, job):
        try:
            yield
        finally:
            job.terminate()
            # Open MPI 4's mpirun can hang after it has killed a rank inside MPI_Finalize.
            with contextlib.suppress(subprocess.TimeoutExpired):
                job.communicate(timeout=5)
            job.kill()

    @contextlib.contextmanager
    def hung(self, scenario, calls):
        """Gives inspect's answer once the running ranks are in these calls; then ends the job."""
        with self.start(*self.launch(len(calls), scenario)) as job, self.ending(job):
            yield self.inspect_when(job, lambda shown: [r["call"] for r in shown["ranks"]] == calls)
