"""The report names each planted loss of losses.c, with its place and size."""
import collections
import functools
import os
import re
import shlex
import unittest

from support import planted
from support.packaged import MELT, PYTHON, needs_lammps
from support.product import MPIS, ROOT, WEFT, compiled
from support.product import needs, not_sanitized, on_each_mpi, require, tool

line = functools.partial(planted.line, source="losses.c")


class Losses(planted.PlantedTest):
    def report(self, ranks, *arguments, flags=(), prefix=(), options=()):
        program = self.program("losses.c", "-O0", *flags)
        launch = tool(self.abi, "mpirun"), "-n", ranks, *prefix, program, *arguments
        if options:
            self.output = self.execute(WEFT, "run", *options, "--", *launch, traced=False).stdout
        else:
            self.output = self.execute(*launch).stdout
        report = self.answer("report", self.trace)
        self.assertAlmostEqual(sum(report["budget"].values()), 1)
        path = sum(part["time_ns"] for part in report["critical_path"])
        self.assertEqual(path, report["elapsed_ns"])
        return report

    def assert_wait(self, report, kind, rank, cause, site=None, time=300e6):
        wait = next(wait for wait in report["waits"] if wait["kind"] == kind)
        self.assertEqual((wait["rank"], wait["caused_by_rank"]), (rank, cause), kind)
        self.assertAlmostEqual(report["wait_kinds"][kind], time, delta=0.15 * time, msg=kind)
        if site:
            self.assertEqual(wait["site"], line(site))

    def sentences(self, report):
        return "\n".join(finding["text"] for finding in report["findings"])


class Waits(Losses):
    @on_each_mpi
    def test_windows(self):
        report = self.report(2, "windows")
        for name in "create", "fence", "free":
            self.assert_wait(report, f"wait_at_{name}", 0, 1, name)
        traffic = [(row["from"], row["to"], row["bytes"]) for row in report["messages"]["traffic"]]
        self.assertEqual(sorted(traffic), [(0, 1, 40), (1, 0, 12)])

    @on_each_mpi
    def test_epochs(self):
        report = self.report(2, "epochs")
        self.assert_wait(report, "late_post", 0, 1)
        self.assert_wait(report, "early_wait", 1, 0, "exposed")

    @on_each_mpi
    def test_a_lock_that_another_rank_holds(self):
        self.assert_wait(self.report(3, "contention"), "lock_contention", 0, 1)

    @on_each_mpi
    def test_a_target_that_stays_out_of_mpi(self):
        report = self.report(2, "progress")
        took = float(self.output.split()[0]) * 1e9
        self.assertAlmostEqual(report["wait_kinds"]["wait_for_progress"], took, delta=45e6)

    @on_each_mpi
    def test_collective_io(self):
        self.assert_wait(self.report(2, "collective_file"), "wait_at_io", 0, 1)

    @on_each_mpi
    def test_only_a_neighbour_waits(self):
        self.assert_wait(self.report(3, "neighbours"), "late_neighbour", 1, 2, "exchange")

    @not_sanitized
    @on_each_mpi
    def test_polls_wait_unless_there_is_work_between_them(self):
        for gap in 0, -100_000, -2_000_000:
            self.assert_wait(self.report(2, "polls", gap), "late_sender", 0, 1)
        for gap in 1000, 10_000:
            self.assertLess(self.report(2, "polls", gap)["wait_kinds"]["late_sender"], 30e6)


@needs("OMPT")
@not_sanitized
class Openmp(Losses):
    def hybrid(self, scenario):
        report = self.report(1, scenario, flags=["-fopenmp"], options=["--openmp"])
        self.assertEqual(report["main_loss"], "openmp")
        self.assertAlmostEqual(report["budget"]["openmp"], 0.47, delta=0.07)
        return report

    def test_an_uneven_loop(self):
        report = self.hybrid("uneven_loop")
        self.assert_wait(report, "omp_barrier", 0, 0, "uneven")
        self.assertEqual(report["parallel_regions"][0]["site"], line("uneven"))
        longest = report["stretches"][report["critical_path"][0]["stretch"]]
        self.assertEqual((longest["kind"], longest["site"]), ("compute", line("uneven")))
        balance = next(advice for advice in report["advice"] if advice["kind"] == "balance")
        self.assertAlmostEqual(balance["gain_ns"], 150e6, delta=20e6)

    def test_a_serial_part(self):
        report = self.hybrid("serial_part")
        part = report["serial_parts"][0]
        self.assertEqual(report["stretches"][part["stretch"]]["site"], line("after_serial"))
        self.assertAlmostEqual(part["idle_ns"], 300e6, delta=45e6)

    def test_threads_that_take_turns(self):
        for scenario in "section", "locked":
            report = self.hybrid(scenario)
            self.assert_wait(report, "omp_lock", 0, 0, time=286e6)
            self.assertIn("OpenMP's threads take turns", report["findings"][1]["text"])

    def test_a_wait_in_mpi_is_followed_to_the_worker_that_caused_it(self):
        report = self.report(2, "late_worker", flags=["-fopenmp"], options=["--openmp"])
        self.assert_wait(report, "late_sender", 0, 1)
        cause = report["stretches"][report["wait_causes"][0]["stretch"]]
        self.assertEqual((cause["kind"], cause["site"]), ("compute", line("late_worker")))

    @needs("OTF2")
    def test_the_otf2_export_has_teams_barriers_and_locks(self):
        self.report(1, "shuffled_threads", 1, flags=["-fopenmp"], options=["--openmp"])
        self.weft("export", self.trace, "--to", "otf2", "-o", "otf2")
        text = self.printed_by("otf2-print", "-Werror", "otf2/traces.otf2")
        kinds = collections.Counter(re.findall(r"^THREAD_(\w+)", text, re.M))
        entered = collections.Counter(re.findall(r'^ENTER.*"!\$omp ([a-z ]*?) @', text, re.M))
        locks = kinds.pop("ACQUIRE_LOCK")
        teams = {"FORK": 6, "JOIN": 6, "TEAM_BEGIN": 12, "TEAM_END": 12}
        self.assertEqual(kinds, {**teams, "RELEASE_LOCK": locks})
        self.assertEqual((entered["parallel"], entered["implicit barrier"]), (12, 12))
        self.assertEqual(entered["barrier"] + locks, 6 * 10 * 2)

    def test_unrecorded_threads_are_named_in_the_first_sentence(self):
        report = self.report(1, "uneven_loop", flags=["-fopenmp"])
        self.assertIn("its OpenMP threads were not recorded", report["findings"][0]["text"])


class Time(Losses):
    def test_steps_with_their_outliers_and_kinds(self):
        report = self.report(1, "steps")
        steps = report["steps"]
        self.assertEqual(steps["count"], 60)
        self.assertEqual({step["index"] for step in steps["outliers"][:2]}, {20, 45})
        self.assertEqual([kind["count"] for kind in steps["kinds"]], [6])
        self.assertEqual(report["sites"][steps["kinds"][0]["call"]]["site"], line("occasion"))
        self.assertIn("Steps 20 and 45 take", self.sentences(report))

    @not_sanitized
    @needs_lammps
    def test_the_steps_of_lammps(self):
        require("lmp")
        output = self.run_packaged("lmp", "-in", MELT).stdout
        steps = self.answer("report", self.trace)["steps"]
        builds = int(re.search(r"Neighbor list builds = (\d+)", output)[1])
        self.assertEqual((steps["count"], steps["kinds"][0]["count"]), (250, builds))

    @on_each_mpi
    def test_ranks_that_share_a_cpu(self):
        cpu = min(os.sched_getaffinity(0))
        report = self.report(2, "computes", prefix=["taskset", "-c", cpu])
        self.assertEqual(report["main_loss"], "no_cpu")
        self.assertRegex(report["no_cpu_cause"], f"share one CPU: they are bound to CPU {cpu} ")
        self.assertIn("bind", [advice["kind"] for advice in report["advice"]])

    @needs("LIBDW")
    @on_each_mpi
    def test_reading_the_clock_counts_for_the_caller(self):
        hottest = self.report(1, "watches_the_clock", options=["--sample", 200])["code"][0]
        self.assertEqual((hottest["function"], hottest["site"]), ("spin", line("spin")))

    def test_a_gpu_library_is_named_in_the_first_sentence(self):
        library = self.folder / "libcuda.so.1"
        self.execute("cc", "-shared", "-xc", os.devnull, "-o", library, traced=False)
        report = self.report(1, "computes", flags=["-Wl,--no-as-needed", str(library)])
        self.assertRegex(report["findings"][0]["text"], "has loaded libcuda.* work on a GPU")

    def test_a_run_that_is_paused_throughout_claims_nothing(self):
        report = self.report(2, "steps", options=["--start", "paused"])
        self.assertRegex(self.sentences(report), "^[^\n]*but nothing was recorded[^\n]*$")
        self.assertEqual(report["advice"], [])


class Files(Losses):
    def assert_bytes(self, command, *names):
        """The program prints what the kernel has counted. Traced, that would include the trace."""
        counted = self.execute(*command, traced=False).stdout.split()[:2]
        for name in names:
            (self.folder / name).unlink()
        self.execute(*command)
        report = self.answer("report", self.trace)
        files = [use for name, use in report["files"].items() if os.path.basename(name) in names]
        found = [sum(usage[key] for usage in files) for key in ("bytes_received", "bytes_sent")]
        self.assertEqual((len(files), found), (len(names), [int(count) for count in counted]))
        return report

    @on_each_mpi
    def test_posix_and_stdio_but_no_pipe_or_socket(self):
        command = tool(self.abi, "mpirun"), "-n", 1, self.program("losses.c", "-O0"), "files"
        report = self.assert_bytes(command, "plain.dat", "stream.txt")
        self.assertEqual(sorted(report["files"]), ["plain.dat", "stream.txt"])
        sites = {site["site"]: (site["calls"], site["bytes"]) for site in report["file_sites"]}
        self.assertEqual(sites[line("large_write")], (3, 12 << 20))
        self.assertEqual(sites[line("tiny_read")], (5000, 35000))
        dump = self.weft("dump", self.trace).stdout
        self.assertLess(dump.count(" iC[ "), 500, "the tiny calls are not folded")

    def test_fortran_units(self):
        command = tool(self.abi, "mpirun"), "-n", 1, self.program("units.f90")
        self.assert_bytes(command, "binary.dat", "text.dat")

    @not_sanitized
    @unittest.skipUnless("openmpi" in MPIS, "needs Open MPI")
    def test_hdf5(self):
        imports = PYTHON, "-c", "import h5py, mpi4py"
        if self.execute(*imports, traced=False, status=None).returncode != 0:
            self.skipTest("needs h5py and mpi4py")
        command = PYTHON, ROOT / "tests/programs/arrays.py"
        self.assert_bytes(["mpirun.openmpi", "-n", 1, *command], "arrays.h5")

    @on_each_mpi
    def test_what_mpi_writes_counts_once(self):
        report = self.report(2, "collective_file")
        self.assertEqual((report["files"]["all.dat"]["bytes_sent"], report["file_sites"]), (8, []))


@needs("OTF2")
class Scalasca(Losses):
    KINDS = {
        "mpi_latesender": "late_sender",
        "mpi_latereceiver": "late_receiver",
        "mpi_barrier_wait": "wait_at_barrier",
        "mpi_wait_nxn": "wait_at_nxn",
        "mpi_latebroadcast": "late_broadcast",
        "mpi_earlyscan": "early_scan",
        "mpi_earlyreduce": "early_reduce",
    }
    OPENMP_KINDS = {
        "omp_barrier": ("omp_ebarrier_wait", "omp_ibarrier_wait"),
        "omp_lock": ("omp_lock_contention_api", "omp_lock_contention_critical"),
    }

    def setUp(self):
        if not os.environ.get("WEFT_SCOUT"):
            self.skipTest("needs WEFT_SCOUT to be set")
        super().setUp()

    def scout(self, ranks, seed, suffix=".mpi"):
        launcher, program = shlex.split(os.environ["WEFT_SCOUT"])
        self.weft("export", self.trace, "--to", "otf2", "-o", f"otf2-{seed}")
        scout = program.removesuffix(".mpi") + suffix
        self.execute(launcher, "-n", ranks, scout, f"otf2-{seed}/traces.otf2", traced=False)
        statistics = (self.folder / f"otf2-{seed}/trace.stat").read_text()
        rows = re.findall(r"^((?:mpi|omp)_\w+) +(.*)", statistics, re.M)
        return collections.Counter({name: float(rest.split()[5]) * 1e9 for name, rest in rows})

    def test_scout_finds_the_same_waits_in_the_export(self):
        for seed, ranks in (1, 2), (2, 2), (3, 2), (4, 3):
            with self.subTest(seed=seed):
                own = self.report(ranks, "shuffled", seed)["wait_kinds"]
                sums = self.scout(ranks, seed)
                for name, kind in self.KINDS.items():
                    if kind == "early_reduce" and ranks > 2:  # Scalasca stops at the first to come.
                        self.assertGreaterEqual(own[kind] + 1000, sums[name])
                    else:
                        self.assertAlmostEqual(own[kind], sums[name], delta=1000, msg=kind)

    @needs("OMPT")
    def test_scout_finds_the_same_waits_of_openmp(self):
        for seed, ranks in (1, 1), (2, 1), (3, 2):
            with self.subTest(seed=seed):
                own = self.report(
                    ranks, "shuffled_threads", seed, flags=["-fopenmp"], options=["--openmp"]
                )["wait_kinds"]
                sums = self.scout(ranks, seed, ".hyb")
                for kind, names in self.OPENMP_KINDS.items():
                    self.assertGreater(own[kind], 1e6)
                    theirs = sum(sums[name] for name in names)
                    self.assertAlmostEqual(own[kind], theirs, delta=1000, msg=kind)


@needs("OMPT")
@not_sanitized
class Tasks(planted.PlantedTest):
    def replay(self, scenario):
        require("clang")
        program = compiled("clang", "task_kinds.c", "-fopenmp", "-O0")
        self.execute(program, scenario, WEFT_OPENMP="on")
        tasks = self.answer("replay", self.trace, "--cores", 4, "--own-cpus", "on")["tasks"]
        return tasks, {kind["name"]: kind["tasks"] for kind in tasks["types"] if kind["tasks"]}

    def test_a_detached_task_ends_with_its_event(self):
        self.assertLess(self.replay("detached")[0]["by_cores"][-1]["speedup"], 1.1)

    def test_deeply_nested_tasks_keep_their_leaf(self):
        nested, leaf = (planted.line(name, "task_kinds.c") for name in ("nested", "leaf"))
        self.assertEqual(self.replay("nested")[1], {f"task at {nested}": 400, f"task at {leaf}": 1})

    def test_a_taskloop_has_its_own_line(self):
        place = planted.line("taskloop", "task_kinds.c")
        self.assertEqual(self.replay("loop")[1], {f"taskloop at {place}": 4})

    def test_the_threads_that_wait_for_target_tasks_do_no_work(self):
        tasks, _ = self.replay("target")
        self.assertEqual(tasks["count"], 1)
        self.assertLess(tasks["by_cores"][-1]["speedup"], 1.15)
