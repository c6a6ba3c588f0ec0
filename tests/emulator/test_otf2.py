"""Score-P's archives are read as otf2-print shows them, and weft's own come back unchanged."""
import collections
import re
import shutil

from emulator.test_formats import FormatTest, counts, traffic
from support.product import INCLUDE, ROOT, SHARED, WEFT, compiled, needs, needs_shared
from support.product import not_sanitized, on_each_mpi, tool


@needs("OTF2")
@needs_shared
class Samples(FormatTest):
    def setUp(self):
        super().setUp()
        self.execute("tar", "xf", SHARED / "traces/otf2.tar.zst", traced=False)

    def printed(self, anchor):
        """Each region's calls, its time, and the cycles outside MPI between its start and end."""
        ticks = int(re.search(r"Seconds: (\d+)", self.printed_by("otf2-print", "-G", anchor))[1])
        text = self.printed_by("otf2-print", anchor)
        calls, times = collections.Counter(), collections.Counter()
        for kind, time, name in re.findall(
            r'^(ENTER|LEAVE) +\d+ +(\d+) +Region: "(.*)"', text, re.M
        ):
            calls[name] += kind == "ENTER"
            times[name] += int(time) if kind == "LEAVE" else -int(time)
        return text, calls, {name: time * 1e9 / ticks for name, time in times.items()}

    def test_counts_and_times_are_those_of_otf2_print(self):
        for name in "ping-pong-otf2", "ping-pong-otf2-papi":
            text, calls, times = self.printed(f"otf2/{name}/traces.otf2")
            report = self.answer("report", f"otf2/{name}")
            usages = {**report["functions"], **report["regions"]}
            self.assertEqual({name: usage["calls"] for name, usage in usages.items()}, calls)
            for function, usage in usages.items():
                self.assertAlmostEqual(usage["time_ns"], times[function], delta=usage["calls"])
            sizes = [int(size) for size in re.findall(r"^MPI_SEND .*Length: (\d+)", text, re.M)]
            messages = report["messages"]
            self.assertEqual((messages["matched"], messages["bytes"]), (len(sizes), sum(sizes)))
            self.assertEqual({site["caller"] for site in report["sites"]}, {"main"})
            self.assertTrue(report["complete"])

    def test_counters_are_the_differences_outside_mpi(self):
        anchor = "otf2/ping-pong-otf2-papi/traces.otf2"
        pattern = r'^METRIC +0 .*?CYC" <0>; UINT64; (\d+).*\n(ENTER|LEAVE) .*"MPI_'
        readings = re.findall(pattern, self.printed(anchor)[0], re.M)[1:-1]
        cycles = sum(int(count) if kind == "ENTER" else -int(count) for count, kind in readings)
        self.assertEqual(
            self.answer("report", anchor)["by_rank"][0]["counters"]["PAPI_TOT_CYC"], cycles
        )
        self.assert_every_command_works(anchor)


@needs("OTF2")
class Written(FormatTest):
    """score_p.c writes the records that the samples lack, at known times."""

    def setUp(self):
        super().setUp()
        self.execute(compiled("gcc", "score_p.c", "-lotf2"), "archive", traced=False)

    def test_requests_windows_threads_and_clock_offsets(self):
        result = self.weft("report", "archive")
        self.assertIn("locations that are not threads, such as a GPU's: 1", result.stderr)
        self.assertEqual(result.stderr.count("warning"), 2, result.stderr)
        report = self.answer("report", "archive")
        self.assertEqual(
            {kind: time // 1000 for kind, time in report["wait_kinds"].items() if time},
            {
                "late_sender": 300,
                "wait_at_nxn": 200,
                "wait_at_create": 50,
                "wait_at_fence": 70,
                "late_post": 90,
                "omp_barrier": 400,
            },
        )
        self.assertEqual(traffic(report), [(0, 1, 1, 40), (1, 0, 2, 24)])
        self.assertEqual(report["messages"]["unmatched_sends"], 0)
        wait = next(wait for wait in report["waits"] if wait["kind"] == "late_sender")
        self.assertEqual(
            wait["call_path"],
            [
                {"function": "halo::swap", "site": "halo.cpp:42"},
                {"function": "main", "site": "halo.cpp"},
            ],
        )
        self.assertEqual(
            [(own["site"], own["threads"]) for own in report["parallel_regions"]],
            [("halo.cpp:7", 2)],
        )
        self.assertEqual([rank["host"] for rank in report["by_rank"]], ["alpha", "beta"])
        self.assert_every_command_works("archive/traces.otf2")
        for kind in "csv", "otf2", "ovni", "clog2", "dimemas":
            self.weft("export", "archive", "--to", kind, "-o", kind)
        self.assertEqual(self.answer("check", "archive")["problems"], [])

    def test_a_cut_or_foreign_archive_is_refused_by_its_file(self):
        for name in "traces.otf2", "traces.def", "traces/1.def", "traces/0.evt":
            whole = (self.folder / "archive" / name).read_bytes()
            for damaged in (
                whole[: len(whole) // 2],
                b"",
                b"text\n" * 99,
                whole[:30] + whole[-2:],
                None,
            ):
                with self.subTest(name=name, size=damaged and len(damaged)):
                    shutil.rmtree(self.folder / "cut", ignore_errors=True)
                    shutil.copytree(self.folder / "archive", self.folder / "cut")
                    (self.folder / "cut" / name).unlink()
                    if damaged is not None:
                        (self.folder / "cut" / name).write_bytes(damaged)
                    refusal = self.weft("report", "cut/traces.otf2", status=1).stderr
                    self.assertRegex(refusal, f"^weft: error: .*cut/{name}.*\n$")

    def test_an_anchor_with_a_wrong_number_of_properties_is_refused(self):
        anchor = self.folder / "archive/traces.otf2"
        whole = anchor.read_bytes()
        at = re.match(b"(?s).{46}([^\0]*\0){3}", whole).end()
        for count in 0x2B000000, 0x80000001:
            anchor.write_bytes(whole[:at] + count.to_bytes(4, "little") + whole[at + 4 :])
            self.assertIn("counts more properties", self.weft("report", anchor, status=1).stderr)


@needs("OTF2")
class RoundTrip(FormatTest):
    source = "losses.c"

    def assert_comes_back(self, *keys):
        shutil.rmtree(self.folder / "out", ignore_errors=True)
        self.weft("export", self.trace, "--to", "otf2", "-o", "out")
        own, back = self.answer("report", self.trace), self.answer("report", "out")
        for key in "elapsed_ns", "messages", "wait_kinds", "regions", "complete", *keys:
            self.assertEqual(back[key], own[key], key)
        self.assertEqual(counts(back), counts(own))
        paths = [
            [site["call_path"] for site in report["sites"] if site["calls"]]
            for report in (own, back)
        ]
        self.assertEqual(*paths)
        return own

    @on_each_mpi
    def test_messages_and_wait_states(self):
        found = set()
        scenarios = [(3, "shuffled", 4), (2, "windows"), (2, "epochs"), (3, "contention")]
        for ranks, *scenario in self.sample(
            [*scenarios, (2, "collective_file"), (3, "neighbours")]
        ):
            with self.subTest(scenario[0]):
                self.record(ranks, *scenario)
                found |= {
                    k
                    for k, time in self.assert_comes_back("functions")["wait_kinds"].items()
                    if time
                }
        self.assertIn("late_sender", found)

    def test_probes_regions_and_other_communicators(self):
        self.source = "faults.c"
        for ranks, *scenario in self.sample(
            [(2, "probe_and_swap"), (4, "halves"), (2, "phases", 9)]
        ):
            with self.subTest(scenario[0]):
                self.record(ranks, *scenario)
                self.assert_comes_back("functions")

    def test_a_check_finds_what_the_order_of_messages_shows(self):
        self.mpirun(2, self.program("endurance.c", INCLUDE), "traffic", 1, 20, 1)
        self.weft("export", self.trace, "--to", "otf2", "-o", "out")
        own, back = (
            self.answer("check", trace, status=1)["problems"] for trace in (self.trace, "out")
        )
        self.assertEqual(
            {problem["kind"] for problem in back}, {problem["kind"] for problem in own}
        )

    @not_sanitized
    def test_samples(self):
        self.mpirun(2, self.program("queried.c", f"-I{ROOT}"))
        own = self.assert_comes_back()["code"][0]
        back = self.answer("report", "out")["code"][0]
        for key in "function", "site", "time_ns", "samples":
            self.assertEqual(back[key], own[key])

    @needs("OMPT")
    @not_sanitized
    def test_openmp(self):
        program = self.program("losses.c", "-O0", "-fopenmp")
        for scenario in "uneven_loop", "section", "locked":
            with self.subTest(scenario):
                launch = tool(self.abi, "mpirun"), "-n", 1, program, scenario
                self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False)
                self.assert_comes_back()
