"""The reference traces of ../shared, against what ovniemu makes of them."""
import sys

from support.product import SHARED, ProductTest, needs_shared


@needs_shared
class OvniCases(ProductTest):
    def test_each_case_gives_its_timelines_or_is_refused(self):
        self.execute("tar", "xf", SHARED / "ovni/cases.tar.zst", traced=False)
        cases = sorted(self.folder.glob("cases/*"))
        self.assertEqual(len(cases), 71)
        for case in cases:
            with self.subTest(case=case.name):
                arguments = [
                    "convert",
                    *(case / "flags").read_text().split(),
                    case / "trace",
                    "-o",
                    case / "out",
                ]
                if (case / "expected.txt").exists():
                    self.weft(*arguments)
                    self.execute(
                        sys.executable,
                        SHARED / "tools/timeline.py",
                        case / "out",
                        case / "expected.txt",
                        traced=False,
                    )
                else:
                    self.assertRegex(
                        self.weft(*arguments, status=1).stderr, rf"{case}/trace.* \[[\w ]+\]"
                    )
