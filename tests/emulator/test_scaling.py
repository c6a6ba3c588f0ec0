"""weft scaling gives POP's table, from traces, folders and saved reports."""
import csv
import json
import re

from support.planted import PlantedTest, line
from support.product import ROOT, SHARED, WEFT, needs, needs_shared, not_sanitized
from support.product import too_slow_if_sanitized, tool

PUBLISHED = {
    "Global efficiency": "global",
    "Parallel efficiency": "parallel",
    "Load balance": "load_balance",
    "Communication efficiency": "communication",
    "Serialization efficiency": "serialisation",
    "Transfer efficiency": "transfer",
    "Computation scalability": "computation",
    "IPC scalability": "ipc",
    "Instruction scalability": "instructions",
    "Frequency scalability": "frequency",
}


@needs_shared
@too_slow_if_sanitized
class Epoch(PlantedTest):
    def test_the_published_table(self):
        self.execute("tar", "xf", SHARED / "traces/epoch.tar.zst", traced=False)
        lines = (self.folder / "epoch/modelfactors.csv").read_text().splitlines()
        published = {name: values for name, *values in (row.split(";") for row in lines)}
        runs = self.answer("scaling", "epoch", "--whole")["runs"]
        self.assertEqual([run["ranks"] for run in runs], [1, 2, 4, 8, 16])
        for title, key in PUBLISHED.items():
            delta = 0.3 if key in ("serialisation", "transfer") else 0.01
            for run, value in zip(runs, published[title]):
                self.assertAlmostEqual(100 * run["efficiency"][key], float(value), delta=delta)
        for title, key in ("Speedup", "speedup"), ("Average IPC", "ipc"):
            for run, value in zip(runs, published[title]):
                self.assertAlmostEqual(run[key], float(value), places=4)
        shown = re.findall(r"^ +[\w ]+?((?: +[\d.]+){5})$", self.text("epoch", "--whole"), re.M)
        manual = re.findall(r"\|((?: [\d.]+ \|){5})", (ROOT / "docs/scaling.md").read_text())
        self.assertEqual([row.split() for row in shown[:11]], [row.split()[::2] for row in manual])

    def text(self, *arguments):
        return self.weft("scaling", *arguments).stdout


class Scaling(PlantedTest):
    source = "scaling.c"

    @not_sanitized
    def test_a_serial_part_is_found_in_a_folder_of_runs(self):
        for ranks in 4, 1, 2, 2:
            self.record(ranks, "amdahl")
        study = self.answer("scaling", self.trace)
        sizes = [(run["ranks"], len(run["runs_ns"])) for run in study["runs"]]
        self.assertEqual(sizes, [(1, 1), (2, 2), (4, 1)])
        last = study["runs"][-1]
        self.assertAlmostEqual(last["speedup"], 520 / 220, delta=0.35)
        self.assertAlmostEqual(last["efficiency"]["load_balance"], 130 / 220, delta=0.08)
        growth = last["efficiency"]["global"] / study["runs"][0]["efficiency"]["global"]
        self.assertAlmostEqual(growth, last["speedup"] / 4)
        for parts in "call_paths", "waits":
            part = study[parts][0]
            self.assertEqual(part["call_path"][0]["site"], line("after_serial", "scaling.c"))
            self.assertEqual(part["stops_at"], 2)

    def test_saved_reports_give_the_same_in_each_format(self):
        for ranks in 2, 1:
            self.record(ranks, "amdahl", name=f"study/<b>{ranks}")
            report = self.weft("report", f"study/<b>{ranks}", "--json").stdout
            (self.folder / f"{ranks}.json").write_text(report)
        study = self.answer("scaling", "study")
        saved = self.answer("scaling", "2.json", "1.json", "study/<b>1")
        self.assertEqual(*([{**run, "traces": 0} for run in own["runs"]] for own in (study, saved)))

        rows = csv.DictReader(self.weft("scaling", "study", "--csv").stdout.splitlines())
        for run in study["runs"]:
            row = next(rows)
            self.assertEqual(int(row["elapsed_ns"]), run["elapsed_ns"])
            for key, value in run["efficiency"].items():
                self.assertEqual(row[key], "" if value is None else f"{value:.6f}")
        balance = f"{100 * study['runs'][1]['efficiency']['load_balance']:.1f}"
        text = self.weft("scaling", "study", "--markdown", "--html", "page.html").stdout
        self.assertIn(f"load balance | 100.0 | {balance} |", text)
        page = (self.folder / "page.html").read_text()
        self.assertRegex(page, f'load balance</th><td [^>]*>100.0</td><td style="[^>]*>{balance}<')
        self.assertGreaterEqual(page.count("<svg"), 2)
        self.assertIn("without --whole", self.weft("scaling", "1.json", "--whole", status=1).stderr)

        hostile = {**json.loads(report), "program": "<script>"}
        (self.folder / "1.json").write_text(json.dumps(hostile))
        self.weft("scaling", "1.json", "--html", "page.html")
        self.assertNotIn("<script>", (self.folder / "page.html").read_text())

    def test_a_killed_run_is_left_out(self):
        self.record(1, "amdahl")
        self.record(2, "killed", status=None)
        result = self.weft("scaling", self.trace, "--json")
        self.assertEqual([run["ranks"] for run in json.loads(result.stdout)["runs"]], [1])
        self.assertIn("run-002 (incomplete)", result.stderr)
        refusal = self.weft("scaling", self.trace / "run-002", status=1).stderr
        self.assertIn("none of the runs is complete", refusal)

    def test_a_report_of_the_first_schema_serves(self):
        saved = ROOT / "tests/emulator/report_schema_1.json"
        (run,) = self.answer("scaling", saved)["runs"]
        parallel = json.loads(saved.read_text())["efficiency"]["parallel"]
        self.assertAlmostEqual(run["efficiency"]["global"], parallel)

    @needs("OMPT")
    @not_sanitized
    def test_the_hybrid_factors_also_from_a_paraver_trace(self):
        program = self.program("scaling.c", "-O0", "-fopenmp")
        for threads in 1, 2:
            launch = tool(self.abi, "mpirun"), "-n", 1, program, "uneven_threads", threads
            self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False)
        runs = self.answer("scaling", self.trace)["runs"]
        self.assertEqual([(run["ranks"], run["threads"]) for run in runs], [(1, 1), (1, 2)])
        factors = runs[1]["efficiency"]
        self.assertAlmostEqual(factors["openmp_load_balance"], 2 / 3, delta=0.05)
        growth = factors["global"] / runs[0]["efficiency"]["global"]
        self.assertAlmostEqual(growth, runs[1]["speedup"] / 2)
        self.assertGreater(min(factors["parallel"], factors["computation"]), 0.9)
        self.weft("convert", self.trace)
        imported = self.answer("scaling", self.trace / "mpi.prv")["runs"][0]["efficiency"]
        self.assertAlmostEqual(imported["hybrid"], factors["hybrid"], delta=0.01)
