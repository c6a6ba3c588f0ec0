"""Damaged, hostile and old input: the intact part with an account of the loss, or a refusal."""
import json
import random
import shutil
import signal
import struct
import time

from support import streams
from support.channel_view import View
from support.product import INCLUDE, ROOT, SANITIZER, WEFT, ProductTest, compiled

FORMAT_1 = ROOT / "tests/emulator/format_1"
FORMAT_2 = ROOT / "tests/emulator/format_2.weft"  # Of physics.c, packed.
MEMORY_CAP = [] if SANITIZER else ["prlimit", "--data=400000000"]


class BadInput(ProductTest):
    def marks(self, what):
        self.execute(compiled("cc", "marks.c", INCLUDE), what)

    def ovni_trace(self, metadata="", events=b"", **ovni):
        ovni = {
            "part": "thread",
            "loom": "a",
            "pid": 1,
            "tid": 1,
            "app_id": 1,
            "finished": 1,
            "loom_cpus": [{"index": 0, "phyid": 0}],
            **ovni,
        }
        self.trace.mkdir(exist_ok=True)
        text = json.dumps({"version": 3, "ovni": ovni})
        (self.trace / "stream.json").write_text(text[:-1] + metadata + "}")
        start = struct.pack("<B3sqiiq", 15, b"OHx", 0, 0, -1, 0)
        end = struct.pack("<B3sq", 0, b"OHe", 1000)
        (self.trace / "stream.obs").write_bytes(b"ovni\1\0\0\0" + start + events + end)

    def capped(self, *arguments, status=None):
        return self.execute(*MEMORY_CAP, WEFT, *arguments, traced=False, status=status)

    def test_traces_of_format_1_open_whole(self):
        report = self.answer("report", FORMAT_1 / "run-001")
        self.assertEqual(
            (report["complete"], report["elapsed_ns"], report["messages"]["matched"]),
            (True, 1331442, 13),
        )
        for run, expected in [("run-001", (317, 72626554)), ("run-002", (146, 51703138))]:
            lines = self.weft("dump", FORMAT_1 / run).stdout.splitlines()
            self.assertEqual((len(lines), int(lines[-1].split()[0])), expected)
        killed = self.answer("inspect", FORMAT_1 / "run-002")
        self.assertEqual(killed["deadlock"], [0, 1])

    def test_a_trace_of_format_2_opens_whole(self):
        report = self.answer("report", FORMAT_2)
        self.assertEqual(
            (report["complete"], report["elapsed_ns"], report["sampling"]["samples"]),
            (True, 291759962, 93),
        )
        self.assertEqual(
            [frame["site"] for frame in report["waits"][0]["call_path"]],
            ["physics.c:15", "physics.c:32", "physics.c:38"],
        )

    def test_a_chunk_of_a_later_kind_is_skipped_and_counted(self):
        shutil.copytree(FORMAT_1 / "run-001", self.trace / "run-001")
        streams.rewrite(
            streams.streams_of(self.trace)[0],
            lambda chunks: chunks.insert(1, streams.Chunk(99, 0, chunks[0].fields, b"later")),
        )
        result = self.weft("report", self.trace, "--json")
        self.assertIn("has 1 chunk of a kind that this weft does not know", result.stderr)
        self.assertEqual(json.loads(result.stdout)["messages"]["matched"], 13)

    def test_any_stream_cut_or_flipped_is_named_or_gives_the_same_answer(self):
        shutil.copytree(FORMAT_1 / "run-001", self.trace)
        stream, places = self.trace / "rank1.thread0.stream", random.Random(1)
        intact, expected = stream.read_bytes(), self.weft("report", self.trace, "--json").stdout
        for trial in range(40):
            at = places.randrange(len(intact))
            flipped = bytes([intact[at] ^ 1 << trial % 8]) + intact[at + 1 :]
            stream.write_bytes(intact[:at] + flipped * (trial % 2))
            result = self.capped("report", self.trace, "--json")
            self.assertIn(result.returncode, (0, 1), result.stderr)
            if result.stdout != expected:
                self.assertIn(stream.name, result.stderr)
                self.assertFalse(result.returncode == 0 and json.loads(result.stdout)["complete"])

    def test_a_missing_stream_of_any_thread_is_noticed(self):
        self.marks("threads")
        for stream in streams.streams_of(self.trace):
            stream.rename(self.folder / "aside")
            result = self.weft("report", self.trace, "--json")
            self.assertIn("wrote 5 streams, and there are 4", result.stderr)
            self.assertFalse(json.loads(result.stdout)["complete"])
            (self.folder / "aside").rename(stream)

    def test_claims_past_the_limits_are_refused_in_little_memory(self):
        def assert_refused(trace, words):
            said = self.capped("convert", trace, "-o", "out", status=1).stderr
            self.assertRegex(said, f"error: {trace}.* {words}")

        self.ovni_trace(rank=0, nranks=2**31 - 1)
        assert_refused(self.trace, "claims more than 16777216 ranks")
        self.ovni_trace(rank=0, nranks=2**24)
        assert_refused(self.trace, "lacks more than 1048576")
        self.ovni_trace(', "nosv": ' + "[" * 10**5 + "]" * 10**5)
        assert_refused(self.trace, "nested deeper than 64")
        (self.folder / "a.prv").write_text("#Paraver (1/1/26 at 0:0):1_ns:0:1:1(2000000000:1)\n")
        assert_refused("a.prv", "claims more than 1048576 threads")
        self.ovni_trace(events=struct.pack("<B3sqI", 0x13, b"VYc", 5, 2**32 - 1))
        self.assertIn(
            "stream.obs, offset 36: the file is cut",
            self.capped("dump", self.trace, status=0).stderr,
        )

    def test_large_values_reach_paraver_unchanged(self):
        self.marks("values")
        values = [
            2**31 - 1,
            2**31,
            2**32 - 1,
            2**32,
            2**53 + 1,
            2**63 - 1,
            -1,
            -(2**63),
        ]
        self.assertEqual(self.convert().values(0, 1000)[:8], values)

        shutil.rmtree(self.trace)
        values = [2**31, 2**32, 2**63 - 1, 2**63]
        mark = {"title": "t", "chan_type": "single", "labels": {v: f"is {v}" for v in values}}
        events = b"".join(struct.pack("<B3sqQi", 11, b"OM=", 9, value, 0) for value in values)
        self.ovni_trace(events=events, mark={"0": mark})
        self.assertEqual(self.convert().values(0, 100)[:4], [f"is {value}" for value in values])

    def test_names_break_no_line_steer_no_terminal_and_stay_in_the_output_folder(self):
        self.marks("names")
        [stream] = streams.streams_of(self.trace)
        for host in [b"../../../escaped", b"LEVEL THREAD SIZE 9\n\x1b[2J", b""]:
            streams.add_attributes(stream, b"host\0%s\0rank\0" b"0\0" % host)
            out = self.folder / "a/b/c/out"
            commands = [
                ["convert", "-o", out],
                ["dump"],
                ["report"],
                ["inspect"],
                ["replay", "-o", out / "predicted"],
            ]
            commands += [["export", "--to", to, "-o", out / to] for to in ["ovni", "csv"]]
            for name, *options in commands:
                result = self.weft(name, self.trace, *options)
                self.assertNotRegex(
                    result.stdout + result.stderr, "[\0-\x08\x0b-\x1f\x80-\x9f\ufffd]"
                )
            self.assertEqual(
                [path for path in self.folder.rglob("*escaped*") if out not in path.parents], []
            )
            self.assertIn("a\\x0aEVENT_TYPE\\x0a0 1 b", View(out / "thread.prv").labels.values())
            sections = (out / "mpi.row").read_text().strip().split("\n\n")
            self.assertEqual([section.count("\n") for section in sections], [1, 1, 1])
            self.assertEqual("".join(sections).count("LEVEL "), 3)
            shutil.rmtree(out)
            streams.rewrite(stream, lambda chunks: chunks.pop(1))

    def test_an_interrupted_write_leaves_nothing(self):
        self.halo(4, 200000 // (10 if SANITIZER else 1))
        out = self.folder / "out"
        for number, *command in [
            (signal.SIGINT, "convert", "-o", out),
            (signal.SIGTERM, "export", "--to", "csv", "-o", out / "tables"),
            (signal.SIGKILL, "convert", "-o", out),
        ]:
            with self.start(
                "env", "--default-signal", WEFT, *command, self.trace, traced=False
            ) as process:
                while not list(out.glob(".*")) and process.poll() is None:
                    time.sleep(0.001)
                process.send_signal(number)
            self.assertEqual(process.returncode, -number)
            left = [
                path for path in out.iterdir() if number != signal.SIGKILL or path.name[0] != "."
            ]
            self.assertEqual(left, [])

    def test_a_bad_temporary_folder_is_named(self):
        self.halo(4, 3000)
        result = self.execute(WEFT, "report", self.trace, traced=False, status=1, TMPDIR="gone")
        self.assertIn("cannot use a temporary file in gone: No such file", result.stderr)
        self.execute(WEFT, "report", self.trace, traced=False, TMPDIR="")

    def test_command_lines_that_differ_only_far_on_are_told_apart(self):
        commands = set()
        for last in "ab":
            self.execute(compiled("cc", "marks.c", INCLUDE), "values", "x" * 40_000, last)
            commands.add(self.answer("report", self.trace)["run"]["command"])
        self.assertEqual(len(commands), 2)
