"""Runs have identities, and are never mixed up."""
import fcntl
import json
import shutil
import time

from support.hybrid import HybridTest, line
from support.product import WEFT, compiled, needs, not_sanitized, on_each_mpi
from support.product import require_library, tool
from support.streams import ATTRIBUTES, rewrite, streams_of


def forget_the_launch(chunks):
    for chunk in chunks:
        if chunk.kind == ATTRIBUTES:
            chunk.body = chunk.body.replace(b"\0launch\0", b"\0unused\0")


@needs("OMPT")
class Runs(HybridTest):
    def runs(self):
        return self.answer("runs", self.trace)["runs"]

    def test_runs_are_listed_and_every_output_says_which_it_is_of(self):
        self.record(2, "solvers", 1000, "it's a word")
        self.record(1, "solvers", 3000)
        (self.trace / "run-003").mkdir()
        self.record(2, "solvers", 3000)
        first, _, empty, last = runs = self.runs()
        self.assertEqual([run["ranks"] for run in runs], [2, 1, 0, 2])
        self.assertEqual((first["state"], empty["state"]), ("finished", "unreadable"))
        self.assertEqual(first["command"], f"{self.hybrid()} solvers 1000 'it'\\''s a word'")
        self.assertEqual(last["bytes"], sum(file.stat().st_size for file in streams_of(self.trace)))
        self.assertEqual(len({run["id"] for run in runs}), 4)
        self.assertRegex(self.weft("runs", self.trace).stdout, f"run-001 +{first['id']} .*finished")

        shutil.copytree(self.trace / "run-004", self.folder / "moved")
        report = self.answer("report", "moved")
        self.assertEqual(report["run"]["id"], last["id"])
        self.assertEqual(report["elapsed_ns"], last["elapsed_ns"])
        for command in "report", "inspect", "replay", "convert":
            result = self.weft(command, self.trace)
            choice = f"holds 4 runs; taking the newest, run-004 (run {last['id']}"
            self.assertIn(choice, result.stdout if command == "convert" else result.stderr)
            self.assertIn(last["id"], result.stdout)
        for file in "mpi.pcf", "thread.pcf", "cpu.pcf", "weft-run.txt", "cfg/mpi/calls.cfg":
            self.assertIn(last["id"], (self.trace / file).read_text())
        for kind in "csv", "ovni", "dimemas", "clog2", "otf2", "perfetto":
            with self.subTest(kind):
                if library := {"otf2": "OTF2", "perfetto": "PROTOZERO"}.get(kind):
                    require_library(library)
                result = self.weft("export", self.trace, "--to", kind, "-o", kind)
                self.assertIn("holds 4 runs", result.stderr)
                self.execute("grep", "-r", last["id"], kind, traced=False)

    def test_diff_takes_the_runs_that_repeat_the_newest(self):
        self.record(2, "solvers", 3000)
        self.record(2, "solvers", 1000)
        self.record(1, "solvers", 1000)
        self.record(2, "solvers", 1000)
        streams_of(self.trace)[-1].unlink()
        self.record(2, "solvers", 1000)
        self.record(2, "solvers", 1000, folder="other")
        result = self.weft("diff", self.trace, "other", "--json")
        taken = [run["id"] for run in json.loads(result.stdout)["runs"]["base"]]
        self.assertEqual(taken, [self.runs()[place]["id"] for place in (1, 4)])
        for words in [
            "5 runs; taking 2: run-002, run-005",
            "run-001 (another command line)",
            "run-003 (other ranks)",
            "run-004 (incomplete)",
        ]:
            self.assertIn(words, result.stderr)

    def test_diff_leaves_out_the_runs_of_an_earlier_build(self):
        for flags in (), ("-O0",):
            shutil.copy(self.hybrid("gcc", *flags), self.folder / "app")
            self.record(1, "solvers", 1000, program="./app")
        self.assertIn("run-001 (another build of app)", self.weft("diff", *[self.trace] * 2).stderr)

    def test_in_one_binary_a_site_is_its_address(self):
        shutil.copy(self.hybrid(), self.folder / "app")
        for folder, delay in ("a", 1000), ("b", 10000):
            self.record(2, "solvers", delay, folder=folder, program="./app")
        gone, new = (f"MPI_Allreduce at {line(f'{name} solver')}" for name in ("first", "second"))
        comparison = self.answer("diff", "a", "b")
        calls = {site["name"].split(" in ")[0]: site["calls"] for site in comparison["sites"]}
        self.assertEqual(calls[gone], {"base": 20, "new": 0})
        self.assertEqual(calls[new], {"base": 0, "new": 20})
        (self.folder / "saved.json").write_text(self.weft("report", "a", "--json").stdout)
        (self.folder / "app").unlink()
        for folder in "ab":
            shutil.rmtree(self.folder / folder / "binaries")
        for other, expected in ("a", [(20, 20)]), ("b", [(0, 20), (20, 0)]):
            sites = self.answer("diff", "saved.json", other)["sites"]
            calls = [tuple(site["calls"].values()) for site in sites if "Allreduce" in site["name"]]
            self.assertCountEqual(calls, expected)

    def test_a_folder_holds_the_timelines_of_one_run(self):
        self.record(1, "names", "old")
        self.weft("convert", self.trace, "--views", "mpi,thread,critical-path", "-z")
        self.weft("convert", self.trace, "--views", "cpu")
        self.assertEqual(len(list(self.trace.glob("*.prv*"))), 4)
        (self.trace / "cfg/thread/own.cfg").write_text("#ParaverCFG\n")
        self.record(1, "names", "new")
        self.assertIn("another run", self.weft("convert", self.trace, "--views", "mpi").stdout)
        files = [file for file in self.trace.glob("[!r]*") if file.is_file()]
        self.assertCountEqual(
            [file.name for file in files], ["mpi.prv", "mpi.pcf", "mpi.row", "weft-run.txt"]
        )
        others = [cfg.name for cfg in self.trace.glob("cfg/**/*.cfg") if cfg.parent.name != "mpi"]
        self.assertEqual(others, ["own.cfg"])
        self.assertEqual(len(list(self.trace.glob("cfg/mpi/value-*"))), 1)

        (self.trace / "cpu.prv").write_text("#Paraver (01/01/2026 at 00:00):10_ns:1(4):1:1(1:1)\n")
        self.weft("convert", self.trace / "run-001", "--views", "mpi", "-o", self.trace)
        self.assertTrue((self.trace / "cpu.prv").exists(), "another tool's file stays")

    def test_two_commands_take_turns_at_one_folder(self):
        self.record(1, "names", "first")
        self.record(2, "names", "second")
        out = self.folder / "out"
        out.mkdir()
        with open(out / ".weft-lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            commands = [
                self.start(WEFT, "convert", run, "-o", out, "--views", views, traced=False)
                for run, views in zip(sorted(self.trace.glob("run-*")), ["mpi,thread", "mpi,cpu"])
            ]
            while len(list(out.glob(".*.part"))) < 4:
                self.assertEqual([command.poll() for command in commands], [None, None])
                time.sleep(0.01)
            self.assertEqual(list(out.glob("[!.]*")), [])
        for command in commands:
            self.assertEqual((command.communicate()[1], command.returncode), ("", 0))
        [run] = [run for run in self.runs() if run["id"] in (out / "weft-run.txt").read_text()]
        self.assertEqual([run["id"] in pcf.read_text() for pcf in out.glob("*.pcf")], [True] * 2)
        self.assertIn(f":50200000:{int(run['id'], 16)}", (out / "mpi.prv").read_text())
        self.assertEqual(list(out.glob(".*")), [])

    def test_a_copy_of_a_stream_is_left_out_by_name(self):
        self.record(2, "solvers", 1000)
        clean = self.answer("report", self.trace)
        stream = streams_of(self.trace)[0]
        stream.with_name("rank0 (1).stream").write_bytes(stream.read_bytes())
        stream.with_name("cut.stream").write_bytes(stream.read_bytes()[:-10])
        result = self.weft("report", self.trace, "--json")
        self.assertEqual(json.loads(result.stdout), clean)
        for name in "rank0 (1).stream", "cut.stream":
            self.assertIn(f"{name} is a copy of {stream}", result.stderr)

    @on_each_mpi
    def test_streams_of_two_launches_are_refused(self):
        for _ in range(2):
            self.record(2, "names", SINGLE_THREAD=1)
        stranger, mixed = self.trace / "run-001/rank1.thread0.stream", self.trace / "run-002"
        shutil.copy(stranger, mixed)
        message = r"rank\d.thread0.stream and .*rank\d.thread0.stream are of two launches"
        self.assertRegex(self.weft("report", mixed, status=1).stderr, message + ";")
        for stream in streams_of(self.trace):
            rewrite(stream, forget_the_launch)
        self.assertRegex(self.weft("report", mixed, status=1).stderr, message + ": the first")

    @on_each_mpi
    def test_each_program_of_a_launch_is_named_with_its_ranks(self):
        for name in "ocean", "ice":
            shutil.copy(self.hybrid(), self.folder / name)
        self.record(2, "solvers", 3000, ":", "-n", 1, "./ice", "solvers", 3000, program="./ocean")
        report = self.answer("report", self.trace)
        self.assertIn("ocean (ranks 0, 1) and ice (rank 2) run", report["findings"][0]["text"])
        self.assertEqual(report["run"]["command"], "./ocean solvers 3000 : ./ice solvers 3000")
        for program, ranks in zip(report["programs"], [[0, 1], [2]], strict=True):
            self.assertEqual(program["ranks"], ranks)
            running = sum(report["by_rank"][rank]["running_ns"] for rank in ranks)
            expected = running / len(ranks) / report["elapsed_ns"]
            self.assertAlmostEqual(program["efficiency"]["parallel"], expected)
        self.weft("convert", self.trace)
        self.assertIn("THREAD 1.3.1 (rank 2, ice)", (self.trace / "mpi.row").read_text())
        self.assertRegex(self.weft("diff", self.trace, self.trace).stdout, r"ocean +0, 1 +0, 1 ")

    @not_sanitized
    def test_a_job_that_ends_while_it_is_read_has_not_crashed(self):
        slow = compiled("cc", "slow_reader.c", "-shared", "-fPIC")
        with self.start(tool(self.abi, "mpirun"), "-n", 2, self.hybrid(), "gated") as job:
            while "MPI_Barrier" not in self.weft("inspect", self.trace, status=None).stdout:
                self.assertIsNone(job.poll())
            self.assertEqual(self.runs()[0]["state"], "running")
            result = self.execute(WEFT, "inspect", self.trace, traced=False, LD_PRELOAD=slow)
            job.communicate()
        self.assertEqual(job.returncode, 0)
        self.assertIn("MPI_Barrier", result.stdout)
        self.assertNotRegex(result.stdout + result.stderr, "crash|died|dead(?!lock)|killed")

    def test_an_ovni_trace_is_read_through_links(self):
        self.record(2, "names")
        self.weft("export", self.trace, "--to", "ovni", "-o", "ovni")
        clean = self.weft("dump", "ovni").stdout
        process = next(self.folder.glob("ovni/loom.*/proc.*"))
        process.rename(self.folder / "elsewhere")
        process.symlink_to(self.folder / "elsewhere")
        (self.folder / "ovni/again").symlink_to(process.parent)
        (self.folder / "ovni/up").symlink_to("..")
        shutil.copytree(self.folder / "elsewhere", self.folder / "beside")
        result = self.weft("dump", "ovni")
        self.assertEqual((result.stdout, result.stderr), (clean, ""))
        shutil.rmtree(self.folder / "elsewhere")
        self.assertIn(f"{process.name} cannot be read", self.weft("dump", "ovni").stderr)

        self.record(2, "names")
        self.weft("export", self.trace, "--to", "ovni", "-o", "ovni/second")
        self.assertIn("are of two launches", self.weft("dump", "ovni", status=1).stderr)
