"""Runs the scripts in tests/page, which use a page in a browser."""
import unittest

from support.planted import PlantedTest
from support.product import ROOT, SANITIZER, require


class PageTest(PlantedTest):
    def write_page(self, *command):
        answer = self.answer(*command, "--html", "page.html")
        self.assertLess((self.folder / "page.html").stat().st_size, 10e6)
        return answer

    def browse(self, script, *arguments):
        if SANITIZER:
            raise unittest.SkipTest("the page is written, and a sanitizer sees no more of it")
        if not (ROOT / "tests/page/node_modules").is_dir():
            raise unittest.SkipTest("needs `scripts/setup node`")
        require("chromium")
        return self.execute("node", ROOT / "tests/page" / script, *arguments, traced=False).stdout
