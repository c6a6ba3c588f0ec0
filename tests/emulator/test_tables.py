"""The tables of SQLite and CSV add up to the report, and the manual's queries run."""
import csv
import re
import sqlite3
import unittest
from pathlib import Path

from support.packaged import PYTHON
from support.planted import PlantedTest
from support.product import ROOT, needs, not_sanitized, on_each_mpi

MANUAL = (ROOT / "docs/queries.md").read_text()


@needs("SQLITE")
class Tables(PlantedTest):
    source = "losses.c"

    def database(self, *window):
        (self.folder / "run.db").unlink(missing_ok=True)
        self.weft("export", self.trace, "--to", "sqlite", "-o", "run.db", *window)
        database = sqlite3.connect(self.folder / "run.db")
        self.addCleanup(database.close)
        return database

    def assert_sums(self, *window):
        report, database = self.answer("report", self.trace, *window), self.database(*window)

        def sums(columns, table, key, *keys):
            rows = database.execute(f"SELECT {key}, {columns} FROM {table} GROUP BY 1")
            return {name: dict(zip(keys, values)) for name, *values in rows}

        def assert_rows(columns, table, key, usages):
            keys = list(columns)
            expected = {name: {k: usage[k] for k in keys} for name, usage in usages.items()}
            self.assertEqual(sums(", ".join(columns.values()), table, key, *keys), expected)

        begun = "sum(cut IS NULL OR cut = 'end')"
        columns = {name: f"sum({name})" for name in ("time_ns", "bytes", "bytes_sent")}
        assert_rows({"calls": begun, **columns}, "calls", "function", report["functions"])
        blocked = sums("sum(blocked_ns)", "calls", "function", "time")
        for name in report["functions"].keys() - {"MPI_Finalize", "MPI_Test", "MPI_Iprobe"}:
            self.assertEqual(blocked[name]["time"], report["functions"][name]["blocked_ns"], name)
        assert_rows(
            {"calls": begun, "time_ns": "sum(time_ns)"}, "regions", "name", report["regions"]
        )
        kinds = {kind: {"time": time} for kind, time in report["wait_kinds"].items() if time}
        assert_rows({"time": "sum(time_ns)"}, "waits", "kind", kinds)
        code = {usage["function"]: usage for usage in report["code"]}
        assert_rows({"time_ns": "sum(time_ns)", "samples": "count(*)"}, "samples", "function", code)
        for query, expected in {
            "total(time_ns) FROM causes": sum(report["wait_kinds"].values()),
            "count(received_ns) FROM messages": report["messages"]["matched"],
            "total(bytes) FROM messages": report["messages"]["bytes"],
            "count(*) FROM steps": report["steps"]["count"],
            "elapsed_ns FROM run": report["elapsed_ns"],
        }.items():
            self.assertEqual(database.execute(f"SELECT {query}").fetchone()[0], expected, query)
        return report, database

    @on_each_mpi
    def test_sums_are_those_of_the_report(self):
        for ranks, *scenario in self.sample([(3, "shuffled", 4), (2, "epochs"), (2, "polls", 0)]):
            self.record(ranks, *scenario)
            report, _ = self.assert_sums()
            self.assertGreater(sum(report["wait_kinds"].values()), 0)

    def test_also_in_a_window(self):
        self.source = "faults.c"
        self.record(2, "phases", 100)
        middle = "SELECT (begin_ns + end_ns) / 2 FROM {} ORDER BY begin_ns"
        whole = self.database()
        [begin], *_ = whole.execute(
            middle.format("calls WHERE rank = 0 AND function = 'MPI_Allreduce'")
        )
        _, [end], *_ = whole.execute(middle.format("regions WHERE rank = 1"))
        window = "--from", f"{begin}ns", "--to", f"{end}ns"
        self.assert_sums(*window, "--ranks", "1")
        _, database = self.assert_sums(*window)
        first = database.execute("SELECT begin_ns, cut FROM calls WHERE rank = 0").fetchone()
        self.assertEqual(first, (begin, "begin"))
        self.assertEqual(database.execute("SELECT max(end_ns) FROM regions").fetchone(), (end,))
        refusal = self.weft("export", self.trace, "--to", "otf2", "-o", "x", *window, status=2)
        self.assertIn("only csv and sqlite", refusal.stderr)

    def test_csv_has_the_same_tables_and_the_manual_lists_them(self):
        self.record(2, "shuffled", 1)
        database = self.database()
        self.weft("export", self.trace, "--to", "csv", "-o", "tables")
        listed = dict(re.findall(r"^\| `(\w+)` \|[^|]*\| `([\w, ]+)` \|", MANUAL, re.M))
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        self.assertCountEqual([name for name, in tables], listed)
        self.assertCountEqual([file.stem for file in (self.folder / "tables").iterdir()], listed)
        for name, columns in listed.items():
            header, *rows = csv.reader(
                (self.folder / f"tables/{name}.csv").read_text().splitlines()
            )
            stored = database.execute(f"SELECT * FROM {name} ORDER BY rowid")
            self.assertEqual(header, columns.split(", "))
            self.assertEqual(header, [column[0] for column in stored.description])
            self.assertEqual(rows, [["" if c is None else str(c) for c in row] for row in stored])

    @not_sanitized
    def test_the_queries_of_the_manual_find_something(self):
        self.mpirun(2, self.program("queried.c", f"-I{ROOT}"))
        _, database = self.assert_sums()
        queries = re.findall(r"^-- .*?;", MANUAL, re.M | re.S)
        self.assertEqual(len(queries), 10)
        answers = [database.execute(query).fetchall() for query in queries]
        for query, rows in zip(queries, answers):
            self.assertTrue(rows and None not in rows[0], query)
        self.assertEqual(answers[4][0][0], 1, "the late rank")
        self.assertEqual(database.execute("SELECT sum(value) FROM marks").fetchone(), (2 * 45,))
        with self.subTest("pandas"):
            if not any(Path("/usr/lib/python3/dist-packages").glob("pandas")):
                raise unittest.SkipTest("needs python3-pandas")
            (example,) = re.findall("```python(.*?)```", MANUAL, re.S)
            table = self.execute(PYTHON, "-c", example, traced=False).stdout
            self.assertIn("late_sender", table)
