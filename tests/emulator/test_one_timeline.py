"""mpi.prv holds all that was recorded, and its configurations agree with the report."""
import collections
import csv
import re

from support.channel_view import read_labels
from support.hybrid import HybridTest, line
from support.mpi_view import MpiView
from support.paraver import Timelines, read_paramedir_table, types_in
from support.product import WEFT, compiled, needs, not_sanitized, on_each_mpi
from support.product import require, require_library

REGION, PARALLEL, PARALLEL_LINE, LOCK, CPU = 60000019, 60000018, 60000118, 60000006, 40000033
CYCLES, INSTRUCTIONS = 42000059, 42000050
MAIN, WORKER = (1, 1, 1), (1, 1, 2)


def titles_in(pcf):
    return {title: int(kind) for kind, title in re.findall(r"TYPE\n0 (\d+) +(.*)", pcf.read_text())}


@needs("OMPT")
class OneTimeline(HybridTest):
    def timelines(self, *options):
        self.weft("convert", self.trace, *options)
        MpiView(self.trace / "mpi.prv")
        return Timelines(self.trace / "mpi.prv")

    def table(self, timelines, name):
        """Of one of weft's configurations; and paramedir, where it is installed, must agree."""
        cfg = self.trace / f"cfg/mpi/{name}.cfg"
        table = timelines.table(cfg)
        with self.subTest("paramedir"):
            require("paramedir")
            self.execute("paramedir", self.trace / "mpi.prv", cfg, "table.txt", traced=False)
            unit = 1000 if name.endswith("time") else 1
            theirs = read_paramedir_table(self.folder / "table.txt")
            self.assertEqual(len(theirs), len(table))
            for own, other in zip(table.values(), theirs):
                for label in {*own, *other}:
                    self.assertAlmostEqual(own[label] / unit, other.get(label, 0), delta=0.02)
        return table

    def csv_rows(self, name, folder="csv"):
        return list(csv.DictReader((self.folder / folder / name).read_text().splitlines()))

    def test_a_worker_runs_only_in_its_part_of_a_region(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                self.record(1, "steps", program=self.hybrid(compiler))
                timelines = self.timelines("-l")
                parts = [burst for burst in timelines.bursts(WORKER, [PARALLEL]) if burst[2]]
                self.assertEqual(len(parts), 3)
                running = [burst for burst in timelines.states[WORKER] if burst[2] == 1]
                self.assertEqual(len(running), 1 + 3, "its start, and each part")
                regions = [burst for burst in timelines.bursts(MAIN, [REGION]) if burst[2]]
                idle = [burst for burst in timelines.states[WORKER] if burst[2] == 0]
                for begin, end, _ in regions:
                    self.assertTrue(any(since < begin and end < until for since, until, _ in idle))
                self.assertTrue(any(kind == CPU for _, kind, _ in timelines.events[WORKER]))

    def test_a_parallel_region_has_the_line_of_its_directive(self):
        for build in [("gcc",), ("gcc", "-O0"), ("gcc", "-O2", "-fno-pie", "-no-pie"), ("clang",)]:
            with self.subTest(build):
                self.record(1, "steps", program=self.hybrid(*build))
                labels = self.timelines().labels
                [number] = [value for kind, value in labels if kind == PARALLEL and value]
                self.assertEqual(labels[PARALLEL, number], f"steps, parallel at {line('team')}")
                self.assertIn(line("team"), labels[PARALLEL_LINE, number])

    def test_a_wait_for_a_lock_is_not_running_and_a_failed_test_is_no_wait(self):
        self.record(1, "locks")
        timelines = self.timelines("-l")
        statuses = [value for _, kind, value in timelines.events[WORKER] if kind == LOCK]
        self.assertEqual(statuses, [3, 6, 0])
        [(begin, end, _)] = [burst for burst in timelines.bursts(WORKER, [LOCK]) if burst[2] == 3]
        self.assertIn((begin, end, 5), timelines.states[WORKER])

    def test_regions_and_values_show_also_in_a_window(self):
        self.record(2, "steps")
        timelines, report = self.timelines(), self.answer("report", self.trace)
        times = sum(self.table(timelines, "regions-time").values(), collections.Counter())
        outer, inner = (report["regions"][name]["time_ns"] for name in ("outer", "inner"))
        self.assertEqual(times, {"inner": inner, "outer": outer - inner})
        step = titles_in(self.trace / "mpi.pcf")["step"]
        self.assertEqual([value for *_, value in timelines.bursts(MAIN, [step])], [0, 1, 2, 3])

        stacked = timelines.bursts(MAIN, [REGION], compose="Stacked Val")
        begin, end, _ = [b for b in stacked if timelines.labels[REGION, b[2]] == "inner"][1]
        window = self.timelines("--from", f"{(begin + end) // 2}ns")
        names = [
            window.labels[REGION, value]
            for *_, value in window.bursts(MAIN, [REGION], compose="Stacked Val")
        ]
        self.assertEqual(names[:3], ["inner", "outer", "End"])
        self.assertEqual([value for *_, value in window.bursts(MAIN, [step])], [1, 2, 3])

    @on_each_mpi
    def test_states_are_the_same_in_the_timeline_the_report_and_the_csv(self):
        for seed, compiler in self.sample([(1, "gcc"), (2, "clang"), (3, "gcc"), (4, "clang")]):
            with self.subTest(seed=seed):
                self.record(2, "seeded", seed, program=self.hybrid(compiler), WEFT_BUFFER_KIB=32)
                timelines = self.timelines("-l")
                threads = self.assert_states_agree(timelines)
                self.assertGreater(len({state for row in threads for state in row["states"]}), 5)
                self.weft("export", self.trace, "--to", "csv", "-o", f"csv{seed}")
                written = collections.defaultdict(dict)
                for row in self.csv_rows("states.csv", f"csv{seed}"):
                    written[int(row["thread"])][row["state"]] = int(row["time_ns"])
                self.assertEqual(written, {row["tid"]: row["states"] for row in threads})
                times = [state[0] for state in timelines.states[MAIN]]
                third = len(times) // 3
                window = "--from", f"{times[third] + 1}ns", "--to", f"{times[-third] + 1}ns"
                self.assert_states_agree(self.timelines(*window), *window)

    def assert_states_agree(self, timelines, *window):
        threads = self.answer("report", self.trace, *window)["threads"]
        table = self.table(timelines, "state-time")
        for row in threads:
            self.assertEqual(table[1, row["rank"] + 1, row["thread"]], row["states"])
        return threads

    def test_the_tables_of_calls_count_each_poll_and_a_call_with_another_inside_once(self):
        self.record(1, "polls", 20000)
        timelines, functions = self.timelines(), self.answer("report", self.trace)["functions"]
        counts, times = (self.table(timelines, f"call-{kind}")[MAIN] for kind in ("count", "time"))
        self.assertEqual(counts, {name: usage["calls"] for name, usage in functions.items()})
        known = {"MPI_Test": 20000, "MPI_Iprobe": 10000, "MPI_Comm_delete_attr": 1}
        self.assertEqual({name: counts[name] for name in known}, known)
        self.assertLess(len(timelines.states[MAIN]), 10000, "the polls are folded")
        for name, usage in functions.items():
            self.assertAlmostEqual(times[name], usage["time_ns"], delta=5, msg=name)
        for cfg, view in ("thread/mpi/call-count", "cpu"), ("mpi/state-time", "thread"):
            table = Timelines(self.trace / f"{view}.prv").table(self.trace / f"cfg/{cfg}.cfg")
            self.assertFalse(any(table.values()), f"{cfg} has figures on the {view} view")

    def test_a_name_has_one_number_in_every_run(self):
        numbers = []
        for run, names in enumerate([("b", "c", "d"), ("d", "a", "b"), ("c", "d", "b")]):
            self.record(1, "names", *names, folder=f"run{run}")
            self.weft("convert", f"run{run}")
            folder = self.folder / f"run{run}"
            own = titles_in(folder / "mpi.pcf")
            for view in "mpi", "thread":
                for (kind, value), name in read_labels(folder / f"{view}.pcf").items():
                    own[view, kind, name] = value
            numbers.append(own)
        for name in "b", ("mpi", REGION, "b"), ("thread", 60, "d"), ("thread", 61, "d"):
            self.assertEqual(len({own[name] for own in numbers}), 1, name)
        for name in set(numbers[0]) & set(numbers[1]):
            self.assertEqual(numbers[0][name], numbers[1][name], name)

    def test_names_that_fall_on_one_number_part_alike_in_any_order(self):
        names = [f"region {number}" for number in range(250)]
        labels = []
        for order in names, names[::-1]:
            self.record(1, "names", *order)
            labels.append(self.timelines().labels)
        regions = [{key: name for key, name in own.items() if key[0] == REGION} for own in labels]
        self.assertEqual(regions[0], regions[1])
        self.assertCountEqual(regions[0].values(), [*names, "End"])

    @not_sanitized
    def test_counters_reach_every_output_by_rank_region_and_stretch(self):
        stand_in = compiled("cc", "soft_counters.c", "-shared", "-fPIC")
        self.record(2, "steps", WEFT_PERF="instructions,cycles", LD_PRELOAD=stand_in)
        report, timelines = self.answer("report", self.trace), self.timelines()

        def assert_pages(record, pages):
            counters = record["counters"]
            self.assertTrue(pages <= counters["instructions"] < 1.1 * pages, counters)
            self.assertEqual(record["ipc"], counters["instructions"] / counters["cycles"])

        assert_pages(report["regions"]["inner"], 6 * 400)
        assert_pages(report["regions"]["outer"], 6 * 600)
        for rank in report["by_rank"]:
            assert_pages(rank, 3 * 800)
        inner = [row for row in report["stretches"] if row["region"] == "inner"]
        self.assertEqual(
            sum(row["counters"]["instructions"] for row in inner),
            report["regions"]["inner"]["counters"]["instructions"],
        )
        self.assertRegex(self.weft("report", self.trace).stdout, r"by region\n.*IPC\n +outer")

        self.assertEqual(titles_in(self.trace / "mpi.pcf")["PAPI_TOT_CYC [cycles]"], CYCLES)
        counted = timelines.bursts(MAIN, [INSTRUCTIONS], "Next Evt Val")
        self.assertEqual(sum(400 <= value < 440 for *_, value in counted), 3)
        cycles = {burst[:2]: burst[2] for burst in timelines.bursts(MAIN, [CYCLES], "Next Evt Val")}
        calls = [burst[:2] for burst in timelines.bursts(MAIN, [50000001]) if burst[2]]
        self.assertEqual([cycles[call] > 0 for call in calls], [True] * 3)
        overview = (self.trace / "cfg/mpi/overview.cfg").read_text()
        windows = overview.split("< NEW DISPLAYING WINDOW")[1:]
        shown = [kind for window in windows for kind in types_in(window)[:1]]
        self.assertEqual(shown, [50000001, REGION, PARALLEL, INSTRUCTIONS])
        self.assertEqual(overview.count("window_synchronize 1"), len(windows))
        self.assertIn("window_comm_lines_enabled true", windows[0])

        total = report["counters"]["instructions"]
        self.weft("export", self.trace, "--to", "csv", "-o", "csv")
        rows = self.csv_rows("counters.csv")
        self.assertEqual(sum(int(row["instructions"]) for row in rows), total)
        with self.subTest("OTF2"):
            require_library("OTF2")
            self.weft("export", self.trace, "--to", "otf2", "-o", "otf2")
            text = self.printed_by("otf2-print", "otf2/traces.otf2")
            totals = re.findall(r'METRIC +0 .*"instructions" <\d+>; INT64; (\d+)', text)
            steps = [int(b) - int(a) for a, b in zip(totals, totals[1:])]
            self.assertEqual(sum(400 <= step < 440 for step in steps), 3)
        with self.subTest("Perfetto"):
            require_library("PROTOZERO")
            self.weft("export", self.trace, "--to", "perfetto", "-o", "perfetto")
            text = self.decoded("perfetto")
            values = [int(value) for value in re.findall(r"\n    30: (\d+)", text)]
            self.assertEqual(sum(400 <= value < 440 for value in values), 6)

    def test_chosen_ranks_are_the_only_rows(self):
        self.record(4, "solvers", 1000)
        timelines = self.timelines("--ranks", "1,3", "--views", "mpi,thread,critical-path")
        self.assertEqual(sorted(timelines.states), [(1, 1, 1), (1, 2, 1)])
        for view in "mpi", "critical-path":
            self.assertRegex((self.trace / f"{view}.prv").read_text(), r"^#.*:1:2\(1:1,1:1\),")
            self.assertIn(
                "SIZE 2\nTHREAD 1.2.1 (rank 1)\nTHREAD 1.4.1 (rank 3)\n",
                (self.trace / f"{view}.row").read_text(),
            )
        self.assertEqual([row[-8:] for row in self.view().rows], ["(rank 1)", "(rank 3)"])
        self.assertEqual(self.view().calls(1).count("MPI_Allreduce"), 10)
        threads = self.answer("report", self.trace, "--ranks", "1,3")["threads"]
        table = self.table(timelines, "state-time")
        self.assertEqual(list(table.values()), [row["states"] for row in threads])

    def test_the_sizes_of_collectives_are_extraes_and_the_report_has_the_whole(self):
        self.record(3, "alltoall")
        events = self.timelines().events[MAIN]
        sizes = [value for _, kind, value in events if kind in (50100001, 50100002)]
        self.assertEqual(sizes[-4:], [20, 60, 0, 0])
        for trace in self.trace, self.trace / "mpi.prv":
            usage = self.answer("report", trace)["functions"]["MPI_Alltoall"]
            self.assertEqual((usage["bytes_sent"], usage["bytes_received"]), (180, 180))

    def test_a_buffered_send_does_not_block_in_dimemas(self):
        self.record(2, "buffered")
        self.weft("export", self.trace, "--to", "dimemas", "-o", "out.dim")
        text = (self.folder / "out.dim").read_text()
        self.assertEqual(re.findall(r"(?m)^2:0:0:1:-1:1048576:7:\d+:(\d)$", text), ["2"])

    @not_sanitized
    def test_a_gigabyte_is_announced_before_it_is_written(self):
        self.record(1, "polls", 9_000_000)
        limited = "sh", "-c", 'ulimit -f 200000 && exec "$@"', "sh", WEFT
        result = self.execute(*limited, "convert", self.trace, traced=False, status=1)
        self.assertRegex(result.stderr, r"^weft: the timelines will take about .* GB.*--views mpi")
