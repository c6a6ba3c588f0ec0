"""Other tools' traces are read, and exports pass those tools' own checks."""
import collections
import csv
import gzip
import json
import os
import re
import struct

from support import clog2
from support.packaged import MELT, MELT_CALLS, needs_lammps
from support.planted import PlantedTest
from support.product import INCLUDE, ROOT, SHARED, compiled, has, needs_shared, require
from support.product import require_library

CLOG2 = SHARED / "clog2"


def counts(report):
    return {name: usage["calls"] for name, usage in report["functions"].items()}


def traffic(report):
    return [
        tuple(flow[key] for key in ("from", "to", "messages", "bytes"))
        for flow in report["messages"]["traffic"]
    ]


class FormatTest(PlantedTest):
    def assert_every_command_works(self, trace):
        for command in [
            ("convert", "-o", "views"),
            ("inspect",),
            ("replay", "-o", "new"),
            ("diff", trace, "--html", "diff.html"),
            ("dump", "--messages"),
        ]:
            self.weft(*command, trace)
        self.assertEqual(counts(self.answer("report", "new")), counts(self.answer("report", trace)))


@needs_shared
class Samples(FormatTest):
    def records(self, name):
        return self.weft("dump", CLOG2 / f"{name}.clog2").stdout.splitlines()

    def test_clog2_records_are_those_that_mpe_stored(self):
        for name, kind in [("ring", "print"), ("split", "raw"), ("ring-local-rank1", "raw")]:
            expected = (CLOG2 / f"{name}.{kind}.txt").read_text().splitlines()
            self.assertEqual(
                [line.split(" cargo=")[0] for line in self.records(name)],
                [line for line in expected if line.startswith("ts=")],
            )
        self.assertEqual(
            (len(self.records("ring-smallblocks")), len(self.records("user"))), (396, 69)
        )
        for cargo in [
            "step=2 value=2.5",
            "label=hello rank=1",
            "h=-2 l=5000000000 x=beef X=1122334455667788 e=1.25",
        ]:
            self.assertIn(cargo, "\n".join(self.records("user")))

    def test_clog2_messages_states_and_communicators(self):
        for name in "ring", "ring-smallblocks":
            report = self.answer("report", CLOG2 / f"{name}.clog2")
            self.assertEqual(
                traffic(report), [(rank, (rank + 1) % 4, 10, 820 + 500 * rank) for rank in range(4)]
            )
            self.assertEqual((counts(report)["MPI_Waitall"], report["complete"]), (20, True))
        report = self.answer("report", CLOG2 / "split.clog2")
        self.assertEqual(
            traffic(report), [(0, 1, 1, 12), (2, 0, 1, 40), (2, 3, 1, 12), (3, 1, 1, 40)]
        )
        self.assertEqual(
            [counts(report)[f"MPI_{name}"] for name in ("Bcast", "Allreduce", "Comm_split")],
            [12, 8, 4],
        )
        self.assertEqual(
            [
                region["calls"]
                for region in self.answer("report", CLOG2 / "user.clog2")["regions"].values()
            ].count(6),
            2,
        )
        local = self.answer("report", CLOG2 / "ring-local-rank1.clog2")
        self.assertEqual(
            (local["complete"], local["messages"]["unmatched_sends"], local["by_rank"][0]["rank"]),
            (False, 10, 1),
        )
        for log in CLOG2.glob("*.clog2"):
            self.assert_every_command_works(log)

    def test_the_extrae_sample_agrees_with_its_own_records_and_with_paramedir(self):
        self.execute("tar", "xf", SHARED / "paraver/extrae-lammps.tar.zst", traced=False)
        result = self.weft("report", "lammps-melt.prv", "--json")
        self.assertIn("lacks each message's communicator", result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual({name: counts(report)[name] // 2 for name in MELT_CALLS}, MELT_CALLS)
        arrows = (self.folder / "lammps-melt.prv").read_text().count("\n3:")
        self.assertEqual(
            [
                report["messages"][key]
                for key in ("matched", "unmatched_sends", "unmatched_receives")
            ],
            [arrows, 0, 0],
        )
        self.assert_every_command_works("lammps-melt.prv")
        with self.subTest("paramedir"):
            self.assert_paramedir_agrees(report)

    def assert_paramedir_agrees(self, report):
        require("paramedir")
        for table, key in [("count", "calls"), ("time", "time_ns")]:
            cfg = SHARED / f"paraver/mpi-call-{table}.cfg"
            self.printed_by("paramedir", "lammps-melt.prv", cfg, "table.txt")
            rows = [
                line.split("\t") for line in (self.folder / "table.txt").read_text().splitlines()
            ]
            totals = dict(
                zip(map(str.strip, rows[0]), next(row for row in rows if row[0] == "Total"))
            )
            unit = (
                1000 if key == "time_ns" and "window_units Microseconds" in cfg.read_text() else 1
            )
            for name, usage in report["functions"].items():
                self.assertAlmostEqual(
                    usage[key], unit * float(totals[name]), delta=unit / 100, msg=name
                )


class Exports(FormatTest):
    def export(self, kind, trace="weft-trace"):
        self.weft("export", trace, "--to", kind, "-o", f"out.{kind}")
        return self.folder / f"out.{kind}"

    def assert_all_exports(self):
        report = self.answer("report", self.trace)
        calls, messages = counts(report), report["messages"]["matched"]

        folder = self.export("csv")
        with (folder / "calls.csv").open() as table:
            self.assertEqual(
                collections.Counter(row["function"] for row in csv.DictReader(table)), calls
            )
        with (folder / "messages.csv").open() as table:
            sizes = [int(row["bytes"]) for row in csv.DictReader(table)]
        self.assertEqual((len(sizes), sum(sizes)), (messages, report["messages"]["bytes"]))

        with self.subTest("otf2"):
            self.require_export("otf2", "OTF2")
            self.assert_otf2(self.export("otf2"), report)
        with self.subTest("perfetto"):
            self.require_export("perfetto", "PROTOZERO")
            self.assert_perfetto(self.export("perfetto"), sum(calls.values()), messages)
        self.assert_clog2(self.export("clog2"), report)
        file = self.export("dimemas")
        self.assert_dimemas(file, messages)
        with self.subTest("Dimemas"):
            seconds = self.dimemas_seconds(file)
            ideal = self.answer("replay", self.trace, "--ideal")["predicted_ns"]
            self.assertAlmostEqual(seconds, ideal / 1e9, delta=0.02 * seconds + 0.02)
        self.weft("convert", self.trace, "--views", "mpi")
        for again in "out.clog2", "weft-trace/mpi.prv":
            back = self.answer("report", again)
            self.assertEqual(
                (counts(back), traffic(back), back["elapsed_ns"]),
                (calls, traffic(report), report["elapsed_ns"]),
            )
            for name, usage in report["functions"].items():
                self.assertEqual(back["functions"][name]["time_ns"], usage["time_ns"])
        self.assertEqual(
            {site["site"] for site in back["sites"]}, {site["site"] for site in report["sites"]}
        )
        self.assert_every_command_works("out.clog2")

    def require_export(self, kind, library):
        if not has(library):
            refusal = self.weft("export", self.trace, "--to", kind, "-o", "none", status=1).stderr
            self.assertRegex(refusal.upper(), f"BUILT WITHOUT .*{library}")
        require_library(library)

    def assert_otf2(self, folder, report):
        text = self.printed_by("otf2-print", "--warnings-as-errors", folder / "traces.otf2")
        self.assertEqual(
            collections.Counter(re.findall(r'^ENTER .*Region: "(\w+)"', text, re.M)), counts(report)
        )
        sent = collections.Counter(
            re.findall(r"^MPI_I?SEND +(\d+) .*Receiver: \d+ \(.*?<(\d+)>\)", text, re.M)
        )
        self.assertEqual(sent, {(str(a), str(b)): count for a, b, count, _ in traffic(report)})
        self.assertEqual(len(re.findall(r"^MPI_I?RECV ", text, re.M)), sum(sent.values()))

    def assert_perfetto(self, file, slices, flows):
        text = self.decoded(file)
        fields = ["\n    9: 1\n", "\n    9: 2\n", "\n    47:", "\n    48:"]
        self.assertEqual([text.count(field) for field in fields], [slices, slices, flows, flows])
        with self.subTest("published schema"):
            schema = self.file_named_by("WEFT_PERFETTO_PROTO")
            decode = f"--decode=perfetto.protos.Trace -I{os.path.dirname(schema)} {schema}"
            text = self.decoded(file, decode)
            fields = ["TYPE_SLICE_BEGIN", "TYPE_SLICE_END", " flow_ids:", "terminating_flow_ids:"]
            self.assertEqual(
                [text.count(field) for field in fields], [slices, slices, flows, flows]
            )
            self.assertNotRegex(text, r"(?m)^ *\d+[: ]", "a field that the schema lacks")

    def file_named_by(self, variable):
        if not os.environ.get(variable):
            self.skipTest(f"needs {variable} to be set")
        return os.environ[variable]

    def assert_clog2(self, file, report):
        log = clog2.Log(file)
        self.assertEqual(log.states, counts(report))
        sizes = collections.defaultdict(list)
        for sender, receiver, _, size in log.messages:
            sizes[sender, receiver].append(size)
        self.assertCountEqual(
            [(*pair, len(sent), sum(sent)) for pair, sent in sizes.items()], traffic(report)
        )
        states, messages = sum(log.states.values()), len(log.messages)
        with self.subTest("clog2_print"):
            self.assertEqual(self.printed_by("clog2_print", file).count("type=msg"), 2 * messages)
        with self.subTest("clog2TOslog2"):
            jar = self.file_named_by("WEFT_CLOG2_TO_SLOG2_JAR")
            result = self.execute("java", "-jar", jar, "-tc", "-o", "out.slog2", file, traced=False)
            self.assertIn(f"Drawables = {states + messages}\n", result.stdout)
            self.assertRegex(result.stdout, r"Unmatched Events = 0")
            self.assertEqual(result.stderr, "")

    def assert_dimemas(self, file, messages):
        text = file.read_text()
        self.assertEqual(len(re.findall(r"^2:", text, re.M)), messages)
        for rank, offsets in re.findall(r"^s:(\d+):(.*)", text, re.M):
            for thread, offset in enumerate(offsets.split(":")):
                self.assertTrue(text.startswith(f"1:{rank}:{thread}:", int(offset)))

    def dimemas_seconds(self, file, cores=1):
        """What Dimemas predicts on an ideal network."""
        require("Dimemas")
        machine = (ROOT / "scripts/benchmark/ideal.cfg").read_text()
        (self.folder / "ideal.cfg").write_text(machine.replace('16, "", 1,', f'16, "", {cores},'))
        out = self.printed_by("Dimemas", "--dim", file, "-p", "dimemas.prv", "ideal.cfg")
        self.assertEqual(re.findall("WARNING: (?!Unable to open input).*", out), [])
        return float(re.search(r"Execution time:\s*([\d.]+)", out)[1])

    @needs_lammps
    def test_lammps(self):
        self.run_packaged("lmp", "-in", MELT)
        self.assert_all_exports()

    def test_split_and_inter_communicators(self):
        self.record(4, "halves")
        self.assert_all_exports()

    def test_polls_probes_and_a_crash_survive_a_round_trip(self):
        for name, *arguments in [("polling",), ("probe_and_swap",), ("crash", 0)]:
            report = self.answer("report", self.record(2, name, *arguments, name=name, status=None))
            self.weft("convert", name, "--views", "mpi")
            self.weft("export", name, "--to", "clog2", "-o", f"{name}.clog2")
            for file in f"{name}.clog2", f"{name}/mpi.prv":
                back = self.answer("report", file)
                self.assertEqual(
                    (counts(back), traffic(back), back["complete"]),
                    (counts(report), traffic(report), report["complete"]),
                )
                before, after = (own["wait_kinds"]["late_sender"] for own in (report, back))
                # In CLOG2, a moment without the CPU looks like work, and ends a loop of polls.
                least = 0 if file == "polling.clog2" else before - 100e6
                self.assertTrue(least <= after <= before + 100e6, (file, before, after))

    def test_tasks_and_their_dependences_reach_dimemas(self):
        self.execute(compiled("cc", ROOT / "scripts/example/cholesky.c", INCLUDE, "-lm"))
        file = self.export("dimemas")
        # Each task is started and waited for, and 252 wait for each other.
        self.assert_dimemas(file, 2 * 120 + 252)
        with self.subTest("Dimemas"):
            seconds = self.dimemas_seconds(file, cores=128)
            span = self.answer("replay", self.trace, "--cores", 2)["tasks"]["span_ns"]
            self.assertAlmostEqual(seconds * 1e9 / span, 1, delta=0.02)

    def test_a_name_stays_text_in_a_spreadsheet_and_values_become_counters(self):
        self.record(1, "named", '=SUM(1,"2")\udce9', "file")
        with (self.export("csv") / "calls.csv").open(encoding="utf-8") as table:
            self.assertIn('\'=SUM(1,"2")\\xe9', [row["region"] for row in csv.DictReader(table)])
        with self.subTest("perfetto"):
            require_library("PROTOZERO")
            self.assertIn(
                "\n    30: 42\n",
                self.decoded(self.export("perfetto")),
            )
        self.assertIn(
            "exists already",
            self.weft("export", self.trace, "--to", "csv", "-o", "out.csv", status=1).stderr,
        )

    def test_paraver_files_as_people_save_them_and_damaged_ones(self):
        self.record(4, "halves")
        self.weft("convert", self.trace, "--views", "mpi")
        self.assertIn("overwrite", self.weft("convert", self.trace / "mpi.prv", status=1).stderr)
        clean = self.answer("report", self.trace / "mpi.prv")
        for suffix in "pcf", "row", "prv":
            text = (
                "\ufeff\r\n"
                + (self.trace / f"mpi.{suffix}").read_text().replace("\n", " \r\n\r\n").rstrip()
            )
            (self.folder / f"saved.{suffix}").write_bytes(text.encode())
        packed = gzip.compress(text.encode())
        (self.folder / "saved.prv.gz").write_bytes(packed)
        for name in "saved.prv", "saved.prv.gz":
            self.assertEqual({**self.answer("report", name), "trace": ""}, {**clean, "trace": ""})
        for suffix in "pcf", "row":
            (self.folder / f"saved.{suffix}").write_text("LEVEL")
            self.assertIn(f"saved.{suffix} is cut", self.weft("report", "saved.prv").stderr)
        log = self.export("clog2").read_bytes()
        for name, content, status, cause in [
            ("cut.prv", text[: len(text) // 2].encode(), 0, "cut"),
            ("cut.prv.gz", packed[: len(packed) // 2], 0, "unexpected end"),
            ("wrong.prv", b"hello", 1, "not a Paraver trace"),
            ("header.prv", b"#Paraver (today):5_ns:0:1:9(", 1, "header is damaged"),
            ("cut.clog2", log[:3000], 0, "cut"),
            ("odd.clog2", log[:3000] + struct.pack(">d", 1e300) * 9000, 0, "damaged"),
            ("new.clog2", log.replace(b"02.44", b"02.45"), 1, "version CLOG-02.45"),
            ("wrong.clog2", b"hello", 1, "not a CLOG2 file"),
        ]:
            (self.folder / name).write_bytes(content)
            result = self.weft("report", name, "--json", status=status)
            self.assertRegex(result.stderr, f"{name}.*{cause}")
            self.assertFalse(status == 0 and json.loads(result.stdout)["complete"])
