"""Any number of threads or workers gives what one gives, byte for byte."""
import dataclasses
import gzip
import json
import os
import re
import subprocess
import sys

from support import streams
from support.planted import PlantedTest
from support.product import BUILD, INCLUDE, ROOT, SANITIZER, WEFT
from support.product import files_in, long_test, not_sanitized, on_each_mpi, require, tool

STEPS = f"-DSTEPS={200 if SANITIZER else 4000}"


class Workers(PlantedTest):
    def shared(self, workers, *arguments, status=0):
        """Each worker may open few files."""
        limit = ["sh", "-c", 'ulimit -n 100; exec "$0" "$@"']
        command = [*limit, WEFT, *arguments, "--distributed"]
        return self.mpirun(workers, *command, traced=False, status=status)

    def outputs(self, run, *options, report=True):
        converted = run("convert", self.trace, "-o", "out", *options)
        files = files_in(self.folder / "out")
        for name in files:
            (self.folder / "out" / name).unlink()
        if report:
            page = "--html", "page.html"
            files["report"] = run("report", self.trace, "--json", *page, *options).stdout
            files["page"] = (self.folder / "page.html").read_bytes()
        return {**files, "said": converted.stdout, "warned": converted.stderr}

    def assert_equal_outputs(self, runs, *options, report=True):
        expected = self.outputs(lambda *words: self.weft(*words, "-j", 1), *options, report=report)
        for name, run in runs.items():
            found = self.outputs(run, *options, report=report)
            self.assertEqual(found.keys(), expected.keys(), name)
            for key in expected:
                self.assertTrue(found[key] == expected[key], f"{key} differs with {name}")
        return expected

    def assert_workers_agree(self, counts, *options, report=True):
        runs = {count: lambda *words, count=count: self.shared(count, *words) for count in counts}
        return self.assert_equal_outputs(runs, *options, report=report)

    @on_each_mpi
    def test_unmatched_messages_and_more_streams_than_descriptors(self):
        self.halo(150, 12, 11, 7)
        # MPICH never yields its CPU.
        counts = self.sample([7, 2, 1]) if self.abi == "openmpi" else [2]
        report = json.loads(self.assert_workers_agree(counts)["report"])
        self.assertEqual(
            [
                report["messages"][key]
                for key in ["matched", "unmatched_sends", "unmatched_receives"]
            ],
            [150 * 12, 22, 22],
        )

    def test_threads(self):
        runs = {
            count: lambda *words, count=count: self.weft(*words, "-j", count)
            for count in self.sample([4, 2])
        }
        ranks, steps = (260, 1000) if SANITIZER else (520, 2000)
        teams = self.sample([("many", ranks, 12, 8, 50), ("host", 300, 12)])
        for self.trace, *shape in [*teams, ("long", 4, steps)]:
            self.halo(*shape)
            self.assert_equal_outputs(runs)

    def test_the_first_warnings_are_those_of_one_thread(self):
        def damage_early(chunks):
            chunks[-1].body = chunks[-1].body[::-1]

        def damage_late(chunks):
            chunks.append(dataclasses.replace(chunks[-1], body=chunks[-1].body[::-1]))
            chunks[-2].flags = 0

        self.halo(260, 200)
        for rank in 1, 2, 3, 200, 201, 202:
            streams.rewrite(
                self.trace / f"{rank}.stream", damage_late if rank < 9 else damage_early
            )
        alone, team = (self.weft("report", self.trace, "-j", jobs).stderr for jobs in [1, 2])
        self.assertLess(alone.index("/200.stream"), alone.index("/1.stream"), alone)
        self.assertEqual(team, alone)

    @not_sanitized
    def test_one_job_is_one_thread(self):
        require("strace")
        self.halo(300, 12, 4)
        for command in [["convert"], ["report", "--html", "page.html"]]:
            for jobs in [1, 2]:
                watch = "strace", "-f", "-o", "calls", "-e", "trace=clone,clone3"
                self.execute(*watch, WEFT, *command, self.trace, "-j", jobs, traced=False)
                # One more thread only sleeps until a signal comes, to remove unfinished files.
                has_threads = len(re.findall(r"clone3?\(", (self.folder / "calls").read_text())) > 1
                self.assertEqual(has_threads, min(jobs, len(os.sched_getaffinity(0))) > 1)

    @not_sanitized
    def test_a_summarised_page(self):
        self.halo(24, 6500, 3)
        self.weft("report", self.trace, "--html", "one.html", "-j", 1)
        self.shared(3, "report", self.trace, "--html", "three.html")
        pages = [(self.folder / name).read_bytes() for name in ["one.html", "three.html"]]
        self.assertTrue(pages[0] == pages[1])

    @long_test
    @not_sanitized
    def test_65536_ranks_fit_4_gib(self):
        self.halo(65536, 12, 1024)
        usage = sys.executable, ROOT / "scripts/benchmark/usage.py"
        for command in [["convert"], ["report", "--html", "page.html"], ["inspect"], ["check"]]:
            said = self.execute(*usage, WEFT, *command, self.trace, traced=False).stderr
            self.assertLess(int(re.search(r"(\d+) bytes held", said)[1]), 4 << 30, command)

    def test_a_window_of_some_ranks_and_more_workers_than_hosts(self):
        self.halo(24, 300, 3)
        self.assert_workers_agree(
            self.sample([4, 2]), "--from", "5ms", "--to", "12ms", "--ranks", "3-20"
        )

    def test_real_programs(self):
        for ranks, program, options in [
            (4, [self.program("communicators.c"), "random_traffic", 1], []),
            (4, [self.program("transfers.c"), "windows"], []),
            (4, [self.program("transfers.c"), "files"], []),
            (2, [self.program("requests.c"), "segment"], []),
            (3, [self.program("physics.c"), 5], []),
            (3, [self.program("regions.c", INCLUDE), 2], []),
            (2, [self.program("timesteps.c", INCLUDE, STEPS), "quiet"], ["--views=critical-path"]),
        ]:
            with self.subTest(program=program):
                self.mpirun(ranks, *program)
                streams.spread_over_hosts(self.trace)
                self.assert_workers_agree([3], *options, report=not options)

    def test_more_workers_than_hosts_name_all_binaries(self):
        self.mpirun(2, self.program("physics.c"), 5)
        self.assertIn("physics", json.loads(self.assert_workers_agree([3])["report"])["binaries"])

    def test_a_killed_run(self):
        with self.hung("ring_deadlock", ["MPI_Recv"] * 3 + ["MPI_Finalize"]):
            pass
        streams.spread_over_hosts(self.trace)
        self.assertIn("did not finish", self.assert_workers_agree([2])["warned"])

    def test_no_advice_changes_nothing_else(self):
        self.halo(8, 200)
        full = self.answer("report", self.trace)
        quick = self.answer("report", self.trace, "--no-advice")
        self.assertNotEqual(full["advice"], [])
        self.assertEqual(quick, {**full, "advice": []})

    def test_compressed_views_hold_the_same_records(self):
        self.halo(24, 300, 3)
        self.weft("convert", self.trace, "-o", "plain")
        self.weft("convert", self.trace, "-o", "one", "--gzip")
        self.shared(2, "convert", self.trace, "-o", "two", "--gzip")
        for folder in ["one", "two"]:
            for view in ["mpi", "thread", "cpu"]:
                plain = (self.folder / f"plain/{view}.prv").read_bytes()
                packed = (self.folder / f"{folder}/{view}.prv.gz").read_bytes()
                self.assertTrue(gzip.decompress(packed) == plain)
                self.assertLess(4 * len(packed), len(plain))
        self.weft("convert", self.trace, "-o", "one")
        self.assertEqual(list((self.folder / "one").glob("*.gz")), [])

    def test_one_worker_that_fails_ends_all_and_leaves_no_file(self):
        self.halo(24, 300, 3)

        def ruin(chunks):
            chunks[1].body = bytes(len(chunks[1].body))

        streams.rewrite(self.trace / "23.stream", ruin)
        result = self.shared(3, "convert", "-l", self.trace, "-o", "out", status=1)
        self.assertEqual(len(self.notices(result)), 1, result.stderr)
        self.assertEqual(list(self.folder.glob("out/*")) + list(self.folder.glob("out/.*")), [])

    @not_sanitized
    def test_each_worker_reads_and_holds_less_as_workers_are_added(self):
        def most(workers):
            usage = sys.executable, ROOT / "scripts/benchmark/usage.py"
            command = *usage, WEFT, "convert", self.trace, "--views=mpi", "--distributed"
            said = self.mpirun(workers, *command, traced=False).stderr
            rows = re.findall(r"usage: (\d+) bytes read, (\d+) bytes held", said)
            self.assertEqual(len(rows), workers)
            return [max(int(row[column]) for row in rows) for column in range(2)]

        self.halo(4, 1)
        to_start, _ = most(1)
        self.setUp()
        self.halo(1024, 60, 16)
        one, four = most(1), most(4)
        self.assertLess(four[0] - to_start, 0.5 * (one[0] - to_start))
        self.assertLess(four[1], 0.7 * one[1])

    def test_the_plain_program_needs_no_mpi(self):
        self.halo(4, 10)
        self.assertNotIn("mpi", subprocess.check_output(["ldd", WEFT], text=True))
        loaded = self.execute(WEFT, "convert", self.trace, traced=False, LD_DEBUG="files").stderr
        self.assertIn("libstdc++", loaded)
        self.assertNotIn("libmpi", loaded)

    def test_the_launcher_of_another_mpi_is_refused(self):
        self.halo(4, 10)
        other = {"openmpi": "mpich", "mpich": "openmpi"}[self.abi]
        if not (BUILD / f"lib/weft/{other}.so").exists():
            self.skipTest("needs both MPIs")
        command = [tool(self.abi, "mpirun"), "-n", 2, WEFT, "report", self.trace, "--distributed"]
        result = self.execute(*command, "--mpi", other, traced=False, status=None)
        self.assertEqual((result.returncode != 0, result.stdout), (True, ""))
        # MPICH 5 refuses the launcher itself.
        self.assertRegex(result.stderr, "name the launcher's MPI with --mpi|unsupported PMI")
