"""The HTML page, in a real browser. checks.js has what is done to each."""
import shlex
import shutil
import unittest

from support.planted import PlantedTest, line
from support.product import BUILD, ROOT, WEFT, needs, not_sanitized, tool

HOSTILE = '</script><img src=x onerror="alert(1)"><!--'


@unittest.skipUnless(
    shutil.which("chromium") and (ROOT / "tests/page/node_modules").is_dir(),
    "needs chromium and `scripts/setup node`",
)
class Page(PlantedTest):
    def check(self, name, *command, expected=()):
        self.weft(*command, "--html", "page.html")
        self.assertLess((self.folder / "page.html").stat().st_size, 10e6)
        return self.execute(
            "node", ROOT / "tests/page/checks.js", name, "page.html", *expected, traced=False
        ).stdout

    def test_hover_cursor_zoom_pan_and_colours(self):
        self.check(
            "timeline", "report", self.record(2, "late_sender"), expected=[line("early_receive")]
        )

    @needs("LIBDW")
    def test_sorting_findings_and_a_diff(self):
        base, slow = self.record(2, "phases", 0, name="a"), self.record(2, "phases", 100, name="b")
        self.check("tables", "report", slow)
        self.check("diff", "diff", base, slow, expected=[line("first_phase")])

    def test_names_stay_text(self):
        trace = self.record(1, "named", HOSTILE, HOSTILE.replace("/", ""), name=HOSTILE)
        self.check("names", "report", trace, expected=[HOSTILE])

    @needs("OMPT")
    @needs("LIBDW")
    def test_openmp_tasks(self):
        launch = tool(self.abi, "mpirun"), "-n", 2, self.program("openmp.c", "-fopenmp")
        self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False)
        self.check("tasks", "report", self.trace)

    @needs("LIBDW")
    def test_a_killed_run_shows_its_deadlock(self):
        with self.hung("head_to_head", ["MPI_Send"] * 2):
            pass
        self.check("deadlock", "report", self.trace)

    @not_sanitized
    def test_4096_ranks_are_summarised_and_the_closer_window_works(self):
        self.execute(BUILD / "tests/halo_trace", "many ranks", 4096, 40, traced=False)
        program, *arguments = shlex.split(self.check("large", "report", "many ranks"))
        self.assertEqual(program, "weft")
        self.assertLess(self.answer(*arguments)["ranks"], 200)
        self.assertTrue((self.folder / "closer.html").exists())
