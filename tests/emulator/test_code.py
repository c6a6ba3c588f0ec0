"""The answers name the function and the line."""
import json
import re
import shutil
import sys
import time

from support.mpi_view import MpiView
from support.packaged import PYTHON, needs_mpi4py
from support.planted import PlantedTest, line
from support.product import BUILD, ROOT, needs, not_sanitized, on_each_mpi, require
from support.product import require_library, tool

SCRIPT = ROOT / "tests/programs/physics.py"
# The kernel's default may be not to sample.
SETTINGS = {"WEFT_SAMPLE": 200, "PYTHONPATH": BUILD / "lib/python", "PYTHONDONTWRITEBYTECODE": 1}


def frames(path):
    return [(frame["function"], frame["site"]) for frame in path]


@needs("LIBDW")
class Code(PlantedTest):
    def assert_planted(self, source, radiation, dynamics, wrapper, step):
        """Rank 1 spends 30 times 11.2 ms more in `radiation`."""
        report = self.answer("report", self.trace)
        hottest, second = report["code"][:2]
        self.assertEqual((hottest["function"], second["function"]), (dynamics, radiation))
        self.assertAlmostEqual(hottest["time_ns"] / 1e6, 2 * 30 * 16.3, delta=150)
        self.assertEqual(second["site"], line("radiation", source))
        self.assertAlmostEqual(second["caused_ns"] / 1e6, 336, delta=170)
        self.assertLess(hottest["caused_ns"], second["caused_ns"] / 2)
        self.assertEqual(report["stretches"][0]["hottest"], dynamics)
        cause = next(cause for cause in report["code_causes"] if cause["function"])
        self.assertEqual((cause["rank"], cause["function"]), (1, radiation))
        self.assertEqual(
            frames(report["waits"][0]["call_path"])[:2],
            [(wrapper, line("sum", source)), (step, line("step's sum", source))],
        )
        self.assertRegex(
            " ".join(finding["text"] for finding in report["findings"]),
            f"makes? others wait .*`{radiation}` at {second['site']}, called from `{step}`",
        )
        return report

    @on_each_mpi
    def test_an_imbalance_in_c(self):
        self.mpirun(2, self.program("physics.c"), 30, **SETTINGS)
        self.assert_planted("physics.c", "radiation", "dynamics", "global_sum", "step")

    @on_each_mpi
    def test_an_imbalance_in_fortran(self):
        self.mpirun(2, self.program("physics.f90"), **SETTINGS)
        names = "model::radiation", "model::dynamics", "comms::global_sum", "model::step"
        self.assert_planted("physics.f90", *names)

    def test_fortran_without_debug_information_has_its_names(self):
        self.mpirun(1, self.program("physics.f90", "-g0", "-O0"), WEFT_SAMPLE=0)
        sites = self.answer("report", self.trace)["sites"]
        self.assertCountEqual(
            [site["call_path"][1]["function"] for site in sites if "global_sum" in site["caller"]],
            ["model::step", "finish"],
        )

    def assert_planted_in_python(self, version):
        radiation = "Strahlung.wärme" if version >= (3, 11) else "wärme"
        report = self.assert_planted("physics.py", radiation, "dynamics", "synchronise", "step")
        calls = {name: region["calls"] for name, region in report["regions"].items()}
        self.assertEqual(calls, {"step": 60, "the end": 2})

    @not_sanitized
    @needs_mpi4py
    def test_an_imbalance_with_mpi4py(self):
        self.run_packaged(PYTHON, SCRIPT, **SETTINGS)
        self.assert_planted_in_python(self.version_of(PYTHON))

    def version_of(self, python):
        result = self.execute(python, "-V", traced=False, status=None)
        if result.returncode != 0:
            self.skipTest(f"{python} does not run")
        return tuple(map(int, re.findall(r"\d+", result.stdout)))

    @not_sanitized
    def test_each_python_has_its_frames(self):
        library = self.program("for_python.c", "-shared", "-fPIC", "-O2", "-g0")
        for python in [f"python3.{minor}" for minor in range(9, 15)]:
            with self.subTest(python):
                require(python)
                version = self.version_of(python)
                self.mpirun(2, python, SCRIPT, library, **SETTINGS)
                report = self.answer("report", self.trace)
                path = frames(report["waits"][0]["call_path"])
                self.assertIn(("synchronise", line("sum", "physics.py")), path)
                self.assertIn(("step", line("step's sum", "physics.py")), path)
                self.assertEqual(
                    frames(report["code"][1]["call_path"])[0],
                    (
                        "Strahlung.wärme" if version >= (3, 11) else "wärme",
                        line("radiation", "physics.py"),
                    ),
                )

    def test_the_python_module_does_nothing_untraced(self):
        script = "import weft\nwith weft.region('a'): print(weft.region(abs) is abs)"
        result = self.execute(sys.executable, "-c", script, traced=False, **SETTINGS)
        self.assertEqual((result.stdout, self.trace.exists()), ("True\n", False))

    def test_a_short_run_has_too_few_samples(self):
        self.mpirun(2, self.program("physics.c"), 1, **SETTINGS)
        self.assertRegex(self.weft("report", self.trace).stdout, r"With \d+ samples? .* too few")

    def test_diff_names_the_function_that_a_rebuild_slowed(self):
        for folder, flags in ("before", ()), ("after", ("-DCHEMISTRY=21.7",)):
            program = shutil.copy(self.program("physics.c", *flags), self.folder)
            self.mpirun(2, program, 15, WEFT_DIR=folder, **SETTINGS)
        comparison = self.answer("diff", "before", "after")
        self.assertEqual(comparison["code"][0]["function"], "chemistry")
        self.assertIn(
            f"A function got slower: `chemistry` at {line('chemistry', 'physics.c')}",
            " ".join(comparison["findings"]),
        )
        for site in comparison["sites"]:
            self.assertEqual(site["calls"]["base"], site["calls"]["new"], site["name"])

    def test_inspect_finds_a_computing_rank_and_the_path_of_a_blocked_one(self):
        command = tool(self.abi, "mpirun"), "-n", 2, self.program("physics.c"), 1, "hang"
        place = ("radiation", line("radiation", "physics.c"))
        with self.start(*command, **SETTINGS) as job:
            for _ in range(300):
                time.sleep(0.1)
                shown = self.weft("inspect", self.trace, "--json", status=None)
                ranks = json.loads(shown.stdout)["ranks"] if shown.returncode == 0 else []
                paths = [frames(rank["call_path"]) for rank in ranks]
                if len(ranks) == 2 and ranks[0]["state"] == "blocked" and place in paths[1][:1]:
                    break
            job.terminate()
        self.assertEqual([name for name, _ in paths[0]], ["global_sum", "step", "main"])
        self.assertEqual(paths[1][:2], [place, ("step", line("in step", "physics.c"))])
        self.assertEqual(ranks[1]["state"], "computing")

    def test_samples_and_paths_reach_the_exports(self):
        self.mpirun(2, self.program("physics.c"), 10, **SETTINGS)
        code = {row["function"]: row for row in self.answer("report", self.trace)["code"]}
        right = code["dynamics"]["samples"]

        self.weft("convert", self.trace, "--views", "mpi")
        view = MpiView(self.trace / "mpi.prv")
        sampled = view.values(0, 30000000) + view.values(1, 30000000)
        self.assertEqual(sampled.count("dynamics"), right)
        self.assertIn("step", view.values(0, 30000001))
        self.assertEqual(view.values(0, 70000002).count("step"), 10)

        self.weft("export", self.trace, "--to", "folded", "-o", "folded")
        rows = re.findall(r"(.*) (\d+)\n", (self.folder / "folded").read_text())
        folded = {stack: int(weight) for stack, weight in rows}
        self.assertEqual(folded["main;step;dynamics"], code["dynamics"]["time_ns"] // 1000)
        self.assertGreater(folded["main;step;global_sum;MPI_Allreduce"], 50_000)

        with self.subTest("otf2"):
            require_library("OTF2")
            self.weft("export", self.trace, "--to", "otf2", "-o", "otf2")
            text = self.printed_by("otf2-print", "-Werror", "otf2/traces.otf2")
            self.assertEqual(len(re.findall(r'CALLING_CONTEXT; "dynamics', text)), right)
            self.assertEqual(len(re.findall(r'CALLING_CONTEXT; "global_sum', text)), 22)
        with self.subTest("perfetto"):
            require_library("PROTOZERO")
            self.weft("export", self.trace, "--to", "perfetto", "-o", "perfetto")
            text = self.decoded("perfetto")
            self.assertEqual(text.count("\n  66 {"), len(sampled))
            self.assertEqual(text.count(" in global_sum, from physics.c:"), 22)
