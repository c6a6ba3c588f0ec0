"""Each call has its true path."""
from collections import Counter

from support.planted import line
from support.product import INCLUDE, ProductTest, compiled, needs, not_sanitized, on_each_mpi


def ways(names):
    return tuple(name for name in names if name.startswith("way_") or name == "main")


class Paths(ProductTest):
    def sites(self, function):
        report = self.answer("report", self.trace)
        return [site for site in report["sites"] if site["function"] == function]

    @needs("LIBDW")
    def test_cached_paths_are_those_of_a_full_unwind(self):
        plugins = [self.program("paths.c", "-shared", "-fPIC", f"-DPLUGIN=way_{x}") for x in "ab"]
        for seed, flag in enumerate(self.sample(["-O2", "-O0", "-fno-omit-frame-pointer"])):
            with self.subTest(seed=seed, flag=flag):
                program = self.program("paths.c", "-rdynamic", flag)
                printed = self.execute(program, seed, 20000, *plugins).stdout.splitlines()
                right, found = Counter(ways(text.split()) for text in printed), Counter()
                for site in self.sites("MPI_Send"):
                    found[ways(frame["function"] for frame in site["call_path"])] += site["calls"]
                self.assertEqual((found - right, right - found), (Counter(), Counter()))
                names = {name for way in right for name in way}
                self.assertLessEqual({"way_a", "way_b", "way_handler", "way_alloca"}, names)

    @on_each_mpi
    def test_a_tail_call_is_named_where_only_one_way_leads_to_mpi(self):
        lines = [line(name, "tail_calls.c") for name in ("barrier", "phase", "main", "either")]
        self.execute(self.program("tail_calls.c", "-O2"))
        paths = [site["call_path"] for site in self.sites("MPI_Barrier")]
        self.assertCountEqual(
            [[(frame["function"], frame["site"]) for frame in path] for path in paths],
            [list(zip(["wait_for_all", "end_phase", "main"], lines)), [("main", lines[3])]],
        )

    @needs("LIBDW")
    def test_a_set_depth_cuts_the_path(self):
        for depth, right in [(1, "inner"), (2, "inner outer"), (None, "inner outer main")]:
            self.execute(self.program("frames.c"), WEFT_STACK_DEPTH=depth)
            [site] = self.sites("MPI_Barrier")
            self.assertEqual([frame["function"] for frame in site["call_path"]], right.split())

    def path_of_a_write(self, **variables):
        self.execute(compiled("cc", "marks.c", INCLUDE), "save", **variables)
        sites = self.answer("report", self.trace)["file_sites"]
        [path] = [site["call_path"] for site in sites if site["function"] == "write"]
        return [frame["function"] for frame in path]

    @needs("LIBDW")
    def test_a_program_without_mpi_has_paths_too(self):
        self.assertEqual(self.path_of_a_write()[-2:], ["save", "main"])

    @needs("LIBDW")
    @not_sanitized
    def test_a_file_call_is_named_at_a_depth_of_one(self):
        self.assertEqual(self.path_of_a_write(WEFT_STACK_DEPTH=1), ["save"])
