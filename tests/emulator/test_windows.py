"""A window is what it would be if all before it had been read."""
import json
import shutil

from support import streams
from support.mpi_view import MpiView
from support.product import ROOT, ProductTest, on_each_mpi

OPERATION = 50200001


def remove_index(chunks):
    for chunk in chunks:
        chunk.body = b"" if chunk.kind == streams.LANDMARKS else chunk.body
        chunk.flags &= ~streams.ONLY_CALLS


def ruin_early_calls(chunks):
    events = [chunk for chunk in chunks if chunk.kind == streams.EVENTS]
    ruined = [chunk for chunk in events[: len(events) // 2] if chunk.flags & streams.ONLY_CALLS]
    assert len(ruined) >= len(events) // 2 - 4 > 0
    for chunk in ruined:
        chunk.body = bytes(len(chunk.body))


class Windows(ProductTest):
    def record(self, scenario):
        program = self.program("timesteps.c", f"-I{ROOT}/tracer/hooks/include")
        self.mpirun(2, program, scenario, WEFT_BUFFER_KIB=32)
        self.convert()
        arrows = MpiView(self.trace / "mpi.prv").arrows
        self.window = ["--from", f"{arrows[-1000].sent}ns", "--to", f"{arrows[-300].sent}ns"]

    def answers(self, change):
        copy = self.folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(self.trace, copy)
        for stream in streams.streams_of(copy):
            streams.rewrite(stream, change)
        self.assertEqual(self.weft("convert", copy, *self.window).stderr, "")
        view = MpiView(copy / "mpi.prv")
        self.assertGreater(len(view.arrows), 690)
        report = json.loads(self.weft("report", copy, "--json", *self.window).stdout)
        # Which call is listed first, and so its number, may differ.
        kept = [
            "elapsed_ns",
            "complete",
            "functions",
            "regions",
            "messages",
            "efficiency",
            "by_rank",
        ]
        return {
            "arrows": view.arrows,
            "states": view.states,
            "events": {
                row: [
                    (kind, view.labels.get((kind, value), value))
                    for kind, value in events
                    if kind != OPERATION
                ]
                for row, events in view.events.items()
            },
            "thread": (copy / "thread.prv").read_text(),
            "cpu": (copy / "cpu.prv").read_text(),
            "waits": sorted(
                (wait["kind"], wait["rank"], wait["site"], wait["time_ns"])
                for wait in report["waits"]
            ),
            **{key: report[key] for key in kept},
        }

    def assert_same(self, change):
        expected = self.answers(remove_index)
        for key, value in self.answers(change).items():
            self.assertTrue(value == expected[key], key)

    @on_each_mpi
    def test_the_calls_before_it_are_not_read(self):
        self.record("quiet")
        self.assert_same(ruin_early_calls)

    def test_messages_under_way_keep_their_pairs(self):
        for scenario in self.sample(["lagging", "cancelled", "posted", "threaded"]):
            with self.subTest(scenario=scenario):
                self.record(scenario)
                self.assert_same(lambda chunks: None)
