"""The HTML page, in real browsers. checks.js has what is done to each."""
import shlex

from support.browser import PageTest
from support.planted import line
from support.product import WEFT, needs, not_sanitized, require, tool

HOSTILE = '</script><img src=x onerror="alert(1)"><!--'


class Page(PageTest):
    def check(self, names, *expected, setup="chromium"):
        return self.browse("checks.js", names, setup, "page.html", *expected)

    def test_mouse_keys_touch_and_firefox(self):
        self.write_page("report", self.record(2, "late_sender"))
        site = line("early_receive")
        with self.subTest("Chromium"):
            self.check("smoke,pointer,keyboard,accessible,noSource", site)
        with self.subTest("touch"):
            self.check("smoke", site, setup="touch")
        with self.subTest("Firefox"):
            require("firefox-esr")
            self.check("smoke", site, setup="firefox")

    @needs("LIBDW")
    def test_tables_search_flame_graph_and_source(self):
        self.write_page("report", self.record(2, "phases", 100), "--source")
        self.check("search,tables,code,accessible", line("second_phase"), "phases")

    def test_a_loop_of_polls_says_what_it_is(self):
        self.write_page("report", self.record(2, "polling"))
        self.check("polls")

    def test_names_stay_text(self):
        self.write_page(
            "report", self.record(1, "named", HOSTILE, HOSTILE.replace("/", ""), name=HOSTILE)
        )
        self.check("names", HOSTILE)

    @needs("OMPT")
    @needs("LIBDW")
    def test_openmp_tasks(self):
        launch = tool(self.abi, "mpirun"), "-n", 2, self.program("openmp.c", "-fopenmp")
        self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False)
        self.write_page("report", self.trace)
        self.check("tasks")

    @needs("LIBDW")
    def test_a_killed_run_shows_its_deadlock_in_a_narrow_window(self):
        with self.hung("head_to_head", ["MPI_Send"] * 2):
            pass
        self.write_page("report", self.trace)
        self.check("deadlock,accessible", setup="touch")

    @not_sanitized
    def test_4096_ranks_are_summarised_and_the_closer_window_works(self):
        self.halo(4096, 40, name="many ranks")
        self.write_page("report", "many ranks")
        program, *arguments = shlex.split(self.check("large"))
        self.assertEqual(program, "weft")
        self.assertLess(self.answer(*arguments)["ranks"], 200)
        self.assertTrue((self.folder / "closer.html").exists())
