"""weft's code loses no memory in processes that also hold an MPI, whose own leaks are many."""
import re
import unittest
from pathlib import Path

from support.environment import ASAN_OPTIONS
from support.product import BUILD, INCLUDE, LIBRARY, SANITIZER, WEFT, ProductTest
from support.product import needs

# These allocate on behalf of their caller.
RUNTIMES = re.compile(r"(libclang_rt|libasan|libc\.so|libstdc\+\+|ld-linux)")
# The MPIs have no frame pointers, so only the slow unwinder tells who called.
OPTIONS = "detect_leaks=1:exitcode=0:symbolize=0:fast_unwind_on_malloc=0:malloc_context_size=8"


def owner(leak):
    """The file whose code asked for the memory."""
    files = (Path(file) for file in re.findall(r"\((/.*?)\+0x", leak))
    return next((file.resolve() for file in files if not RUNTIMES.match(file.name)), Path())


@unittest.skipUnless("asan" in SANITIZER, "runs only under scripts/sanitize")
class Leaks(ProductTest):
    def leaks(self, ranks, *command, within=BUILD.resolve() / "lib", traced=True, **variables):
        """Those whose owner is in the folder."""
        options = f"ASAN_OPTIONS={ASAN_OPTIONS}:{OPTIONS}:log_path='{self.folder}/leaks'"
        preload = [f"LD_PRELOAD={SANITIZER} {LIBRARY}"] if traced else []
        variables["LSAN_OPTIONS"] = None  # Its suppressions would need every leak's symbols.
        self.mpirun(ranks, "env", options, *preload, *command, traced=False, **variables)
        found = []
        for log in self.folder.glob("leaks.*"):
            text = log.read_text()
            log.unlink()
            self.assertNotRegex(text, "ERROR: AddressSanitizer|fatal error|runtime error")
            # What a lost object of the MPI points to is lost only indirectly.
            direct = re.findall(r"^Direct leak.*?\n\n", text, re.M | re.S)
            found += [leak for leak in direct if within in owner(leak).parents]
        return found

    def test_a_planted_leak_is_found(self):
        program = self.program("leaks.c")
        self.assertEqual(len(self.leaks(1, program, within=program.resolve().parent)), 1)

    def test_the_tracer_loses_nothing(self):
        for ranks, source, *scenarios in [
            (3, "messages.c", "threads", "persistent_and_cancelled"),
            (2, "requests.c", "modes", "shared_handles", "probes", "errors"),
            (4, "communicators.c", "frees", "topologies", "late_idup"),
            (3, "transfers.c", "collectives", "windows", "files", "datatypes"),
            (1, "process.c", "threads"),
        ]:
            for scenario in scenarios:
                with self.subTest(source=source, scenario=scenario):
                    self.assertEqual(self.leaks(ranks, self.program(source), scenario), [])

    def test_marks_stacks_and_counters_lose_nothing(self):
        program = self.program("regions.c", INCLUDE)
        self.assertEqual(self.leaks(1, program, WEFT_STACK_DEPTH=3, WEFT_PERF="page-faults"), [])

    @needs("OMPT")
    def test_openmp_tasks_lose_nothing(self):
        command = WEFT, "run", "--openmp", "--", self.program("openmp.c", "-fopenmp")
        self.assertEqual(self.leaks(1, *command), [])

    def test_workers_lose_nothing(self):
        self.halo(8, 10, 4)
        for name in "convert", "report":
            command = WEFT, name, self.trace, "--distributed"
            self.assertEqual(self.leaks(2, *command, within=BUILD.resolve(), traced=False), [])
