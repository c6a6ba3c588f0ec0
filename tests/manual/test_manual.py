"""The manual agrees with the product."""
import os
import re
import shutil

from manual.format_reader import read_events
from support.product import BUILD, ROOT, ProductTest, needs, not_sanitized, require, tool


class Manual(ProductTest):
    def test_the_event_list_is_current(self):
        self.assertTrue(
            (ROOT / "docs/events.md").read_text() == self.weft("events").stdout,
            "run: build/bin/weft events > docs/events.md",
        )

    def test_every_setting_is_described(self):
        page = (ROOT / "docs/settings.md").read_text()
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

    def make_built_checkout(self):
        (self.folder / "build/demo").mkdir(parents=True)
        for part in ["bin", "lib"]:
            (self.folder / "build" / part).symlink_to(BUILD / part)
        shutil.copytree(ROOT / "scripts", self.folder / "scripts")
        for script in ["build", "test"]:  # These have run, or are running.
            (self.folder / "scripts" / script).write_text("#!/bin/sh\n")

    def shell(self, script):
        """Runs a script in which `mpicc` and `mpirun` are those of one of the build's MPIs."""
        folder = self.folder / "mpi"
        folder.mkdir()
        for name in "mpicc", "mpirun":
            (folder / name).write_text(f'#!/bin/sh\nexec {tool(self.abi, name)} "$@"\n')
            (folder / name).chmod(0o755)
        path = f"{folder}:{os.environ['PATH']}"
        return self.execute("bash", "-ec", script, traced=False, PATH=path).stdout

    def test_links_lead_to_pages_and_headings(self):
        for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
            for name, anchor in re.findall(r"\]\(([\w/.-]*)(?:#([\w-]+))?\)", page.read_text()):
                target = page.parent / name if name else page
                text = target.read_text(errors="replace").lower()
                if anchor:
                    self.assertIn(f"# {anchor.replace('-', ' ')}\n", text, page)

    def test_the_limits_are_those_of_the_code(self):
        page = (ROOT / "docs/limits.md").read_text()
        code = (ROOT / "emulator/files/limits.hpp").read_text()
        limits = re.findall(r"= (\d+)(?: << (\d+))?;", code)
        self.assertEqual(len(limits), code.count("constexpr"))
        for value, shift in limits:
            self.assertIn(f" {int(value) << int(shift or 0):,} ", page)

    @not_sanitized
    def test_the_readme_leads_to_a_timeline(self):
        self.make_built_checkout()
        (self.folder / "app").symlink_to(self.program(ROOT / "scripts/example/heat.c"))
        commands = "\n".join(re.findall(r"^    (.*)", (ROOT / "README.md").read_text(), re.M))
        out = self.shell(commands.replace("wxparaver", "ls"))
        self.assertEqual(out.count("heat runs for"), 2, out)
        self.assertIn("MPI_Allreduce", self.view().calls(0))
        self.assertIn("MPI_Allreduce", (self.folder / "run.html").read_text())
        with self.subTest("paramedir"):
            require("paramedir")
            [files] = re.findall("wxparaver (.*)", commands)
            result = self.execute("sh", "-c", f"paramedir {files}", traced=False)
            self.assertEqual(result.stderr, "")

    @not_sanitized
    @needs("LIBDW")
    def test_the_tutorial_finds_and_fixes_the_imbalance(self):
        page = (ROOT / "docs/tutorial.md").read_text()
        self.make_built_checkout()
        # Whether the fix is faster depends on the machine's load, so the gate is taken off.
        commands = "\n".join(re.findall(r"^    (.*)", page, re.M)).replace("--fail-above 5%", "")
        out = self.shell(commands)
        self.assertRegex(out, "Rank 0 makes others wait .*`diffuse` at heat.c:1[0-2], called from")
        self.assertIn("The noise between 5 and 5 runs", out)
        self.assertIn("cells = CELLS / ranks;", (self.folder / "build/demo/even.c").read_text())
