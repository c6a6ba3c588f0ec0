"""Every figure on a rendered page against the JSON and the CSV."""
import csv
import json
import shutil

from support.browser import PageTest
from support.packaged import MELT, needs_lammps
from support.product import needs, not_sanitized


def with_numbers(row):
    return {key: int(text) if text.lstrip("-").isdigit() else text for key, text in row.items()}


class Figures(PageTest):
    def saved(self, name, value):
        (self.folder / name).write_text(json.dumps(value))
        return name

    def rows(self, trace, *options):
        shutil.rmtree(self.folder / "csv", ignore_errors=True)
        self.weft("export", trace, "--to", "csv", "-o", "csv", *options)
        tables = {}
        for name in ["calls", "messages", "steps"]:
            with open(self.folder / "csv" / f"{name}.csv") as file:
                tables[name] = [with_numbers(row) for row in csv.DictReader(file)]
        return tables

    def check_report(self, trace, tables, *options):
        report = self.saved("report.json", self.write_page("report", trace, *options))
        return json.loads(
            self.browse("figures.js", "page.html", report, self.saved("rows.json", tables))
        )

    def check_whole_and_cut(self, trace):
        tables = self.rows(trace)
        with self.subTest("whole"):
            self.assertEqual(self.check_report(trace, tables), {"isSummarised": False, "cut": 0})
        # From the middle of an early, long call to that of a late, long message.
        early = [row for row in tables["calls"] if row["blocked_ns"] > 0]
        call = max(early[: len(early) // 3], key=lambda row: row["time_ns"])
        late = tables["messages"][len(tables["messages"]) * 3 // 4:]
        message = max(late, key=lambda row: row["received_ns"] - row["sent_ns"])
        begin = (call["begin_ns"] + call["end_ns"]) // 2
        end = (message["sent_ns"] + message["received_ns"]) // 2
        window = "--from", f"{begin}ns", "--to", f"{end}ns"
        tables["steps"] = self.rows(trace, *window)["steps"]
        with self.subTest("a window"):
            self.assertGreater(self.check_report(trace, tables, *window)["cut"], 0)

    def check_diff(self, *runs):
        diff = self.saved("diff.json", self.write_page("diff", *runs))
        return json.loads(self.browse("figures.js", "page.html", diff))

    @needs_lammps
    def test_lammps_whole_cut_and_against_more_steps(self):
        (self.folder / "longer").write_text(MELT.read_text() + "run 250\n")
        for name, script in [("a", MELT), ("b", "longer")]:
            self.run_packaged("lmp", "-in", script, WEFT_DIR=name)
        self.check_whole_and_cut("a")
        with self.subTest("diff"):
            self.check_diff("a", "b")

    def test_a_ring_whole_cut_and_against_more_ranks(self):
        self.check_whole_and_cut(self.halo(24, 30, name="a"))
        with self.subTest("diff"):
            self.check_diff(self.halo(4, 20, name="few"), "a")

    @needs("LIBDW")
    def test_a_slower_function_leads_to_its_samples_in_both_runs(self):
        for folder, milliseconds in ("a", 8), ("b", 30):
            flag = f"-DCHEMISTRY={milliseconds}"
            program = shutil.copy(self.program("physics.c", flag), self.folder)
            self.mpirun(2, program, 15, WEFT_DIR=folder, WEFT_SAMPLE=200)
        self.assertEqual(
            self.check_diff("a", "b")[:2],
            ["Base: A sample in chemistry", "New: A sample in chemistry"],
        )

    def test_several_runs_a_side(self):
        for name, steps in [("a1", 20), ("a2", 21), ("a3", 25), ("b1", 40), ("b2", 43)]:
            self.halo(8, steps, name=name)
        self.check_diff("--base", "a1", "a2", "a3", "--new", "b1", "b2")

    @not_sanitized
    def test_1024_ranks_summarised(self):
        trace = self.halo(1024, 200, name="a")
        tables = self.rows(trace, "--ranks", "0,730-741")
        self.assertTrue(self.check_report(trace, tables)["isSummarised"])
