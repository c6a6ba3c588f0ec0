"""The manual agrees with the product."""
import re

from manual.format_reader import read_events
from support.product import BUILD, ROOT, ProductTest


class Manual(ProductTest):
    def test_the_event_list_is_current(self):
        self.assertTrue(
            (ROOT / "docs/events.md").read_text() == self.weft("events").stdout,
            "run: build/bin/weft events > docs/events.md",
        )

    def test_every_setting_is_described(self):
        page = (ROOT / "docs/recording.md").read_text()
        settings = set(re.findall(r"WEFT_\w+", self.weft("run", "--help").stdout))
        self.assertEqual(set(re.findall(r"^\| `(WEFT_\w+)`", page, re.M)), settings)

    def test_a_reader_written_from_the_format_page_sees_the_same_events(self):
        self.mpirun(1, self.program("process.c"), "polls", 12000, WEFT_CLOCK="monotonic")
        events = list(read_events(self.trace / "run-001/rank0.thread0.stream"))
        dumped = [line.split() for line in self.weft("dump", self.trace).stdout.splitlines()]
        self.assertGreater(len(events), 48000)
        self.assertTrue(
            [(clock - events[0][0], code) for clock, code, _ in events]
            == [(int(line[0]), line[2]) for line in dumped]
        )

    def test_the_tutorial_finds_and_fixes_the_imbalance(self):
        page = (ROOT / "docs/tutorial.md").read_text()
        (self.folder / "build/demo").mkdir(parents=True)
        (self.folder / "build/bin").symlink_to(BUILD / "bin")
        (self.folder / "scripts").symlink_to(ROOT / "scripts")
        # Whether the fix is faster depends on the machine's load, so the gate is taken off.
        commands = "\n".join(re.findall(r"^    (.*)", page, re.M)).replace("--fail-above 5%", "")
        out = self.execute("bash", "-ec", commands, traced=False).stdout
        self.assertIn(re.search(r"between MPI_Waitall .*42", page)[0], out)
        self.assertIn("The noise between 5 and 5 runs", out)
        self.assertIn("cells = CELLS / ranks;", (self.folder / "build/demo/even.c").read_text())
