"""A window is what it would be if all before it had been read."""
import shutil

from support import streams
from support.mpi_view import MessageTest, MpiView
from support.product import INCLUDE, on_each_mpi, too_slow_if_sanitized

OPERATION = 50200001


def remove_checkpoints(run):
    files = list(run.glob("*.checkpoints"))
    assert len(files) == 2
    for file in files:
        file.unlink()


def ruin_early_calls(run):
    def ruin(chunks):
        events = [chunk for chunk in chunks if chunk.kind == streams.EVENTS]
        for chunk in events[1 : len(events) // 5]:
            chunk.body = bytes(len(chunk.body))

    for stream in run.glob("*.thread0.stream"):
        streams.rewrite(stream, ruin)


def ruin_checkpoints(run):
    for file in run.glob("*.checkpoints"):
        data = bytearray(file.read_bytes())
        data[len(data) // 2 :: 97] = bytes(len(data[len(data) // 2 :: 97]))
        file.write_bytes(data[:-20])


@too_slow_if_sanitized
class Windows(MessageTest):
    def record(self, scenario):
        flags = INCLUDE, "-DSTEPS=1000", "-DPADDING=700"
        program = self.program("timesteps.c", *flags)
        # Ticks would become times by other anchors in a copy without checkpoints.
        self.mpirun(2, program, scenario, WEFT_BUFFER_KIB=32, WEFT_CLOCK="monotonic")
        sent = sorted(int(row["sent_ns"]) for row in self.table("messages"))
        self.window = ["--from", f"{sent[-150]}ns", "--to", f"{sent[-50]}ns"]

    def answers(self, change):
        copy = self.folder / "copy"
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree(max(self.trace.glob("run-*")), copy)
        change(copy)
        self.assertEqual(self.weft("convert", copy, *self.window).stderr, "")
        view = MpiView(copy / "mpi.prv")
        self.assertGreater(len(view.arrows), 90)
        report = self.answer("report", copy, *self.window)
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

    def assert_same(self, *changes):
        expected = self.answers(remove_checkpoints)
        for change in changes:
            for key, value in self.answers(change).items():
                self.assertTrue(value == expected[key], (change.__name__, key))

    @on_each_mpi
    def test_the_calls_before_it_are_not_read(self):
        self.record("quiet")
        self.assert_same(ruin_early_calls, ruin_checkpoints)

    def test_messages_under_way_keep_their_pairs(self):
        for scenario in ["lagging", "cancelled", "persistent", "threaded"]:
            with self.subTest(scenario=scenario):
                self.record(scenario)
                self.assert_same(ruin_early_calls)

    def test_a_message_that_was_sent_long_before_has_its_send(self):
        self.record("early")
        self.window[-1] = "1h"
        self.assert_same(lambda run: None)
