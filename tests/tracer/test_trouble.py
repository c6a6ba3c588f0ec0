"""Trouble gets one message that names it, and the program ends as it would untraced."""
import itertools
import re
import subprocess
import unittest

from support.product import INCLUDE, LIBRARY, SANITIZER, ProductTest, compiled, not_sanitized
from support.product import on_each_mpi, too_slow_if_sanitized, tool

CAN_MOUNT = subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode == 0


class Trouble(ProductTest):
    def assert_one_notice(self, result, *words):
        self.assertEqual(result.stdout, "done\n")
        [notice] = self.notices(result)
        for word in words:
            self.assertIn(word, notice)

    @on_each_mpi
    def test_a_bad_setting_is_named_and_its_default_holds(self):
        for name, value in [
            ("WEFT_DIR", ""),
            ("WEFT_BUFFER_KIB", "12x"),
            ("WEFT_BUFFER_KIB", "4096"),
            ("WEFT_CLOCK", "sundial"),
            ("WEFT_TMPDIR", "/proc/none"),
            ("WEFT_EXCLUDE", "MPI_Snd"),
        ]:
            with self.subTest(name=name, value=value):
                self.assert_one_notice(
                    self.mpirun(2, self.program("process.c"), "polls", 5, **{name: value}),
                    name,
                    value,
                )
                self.assertEqual(self.convert().calls(1).count("MPI_Iprobe"), 5)

    def test_settings_from_a_script_saved_on_windows_read_like_clean_ones(self):
        result = self.mpirun(
            1,
            self.program("process.c"),
            "polls",
            1,
            WEFT_DIR="a b/c\r",
            WEFT_BUFFER_KIB=" 64\r",
            WEFT_CLOCK="Monotonic\r",
        )
        self.assertEqual(result.stderr, "")
        self.assertTrue((self.folder / "a b/c/run-001").is_dir())

    @on_each_mpi
    def test_an_unwritable_folder_is_named(self):
        (self.folder / "file").touch()
        for folder in ("/proc/none", "/proc", "file", "file/below"):
            result = self.mpirun(2, self.program("process.c"), "polls", 5, WEFT_DIR=folder)
            self.assert_one_notice(result, "WEFT_DIR", folder)

    @unittest.skipUnless(CAN_MOUNT, "needs a mount namespace")
    @on_each_mpi
    def test_a_full_disk_stops_the_recording_and_keeps_what_there_is(self):
        (self.folder / "disk").mkdir()
        for size, holds_buffers in [("64k", False), ("1200k", True)]:
            result = self.execute(
                "unshare",
                "-rm",
                "sh",
                "-ec",
                f"""
                mount -t tmpfs -o size={size} none disk
                {tool(self.abi, "mpirun")} -n 2 {self.program("process.c")} polls 1000000
                cp -r disk {size}""",
                WEFT_DIR="disk",
            )
            self.assert_one_notice(result, "No space left on device", "disk")
            if holds_buffers:
                self.trace = self.folder / size
                warnings = self.weft("convert", self.trace).stderr
                self.assertIn("ranks 0, 1 stopped recording early: No space left", warnings)
                self.assertNotIn("damaged", warnings)
                self.assertGreater(len(self.view().calls(0)), 20000)

    def test_a_limit_on_file_size_raises_no_signal(self):
        self.assert_one_notice(
            self.mpirun(1, self.program("process.c"), "limits_file_size"), "ulimit -f"
        )

    def test_a_removed_folder_is_noticed(self):
        self.assert_one_notice(
            self.mpirun(1, self.program("process.c"), "removes_trace"), "No such file"
        )

    def test_a_quota_that_ends_inside_a_chunk_loses_nothing(self):
        preload = f"{SANITIZER} {LIBRARY} {compiled('cc', 'quota.c', '-shared', '-fPIC')}"
        result = self.mpirun(1, self.program("process.c"), "polls", 200000, LD_PRELOAD=preload)
        self.assert_one_notice(result, "Disk quota exceeded")
        warnings = self.weft("convert", self.trace).stderr
        self.assertIn("stopped recording early: Disk quota", warnings)
        self.assertNotIn("damaged", warnings)
        calls = self.view().calls(0)[1:]
        self.assertGreater(len(calls), 10000)
        self.assertTrue(calls == (["MPI_Comm_size", "MPI_Iprobe"] * 200000)[: len(calls)])

    @on_each_mpi
    def test_exhausted_descriptors_stop_the_recording_only_when_it_needs_one(self):
        result = self.mpirun(1, self.program("process.c"), "uses_up_descriptors")
        self.assert_one_notice(result, "Too many open files")
        counts, warnings = self.event_counts()
        self.assertEqual(counts["MPI_Iprobe"], 50000)
        self.assertIn("stopped recording early: Too many open files", warnings)

    @on_each_mpi
    def test_a_program_that_closes_every_file_gets_them_back(self):
        # A launcher would end a rank that closes the connection to it.
        self.execute(self.program("process.c"), "closes_all", status=None)
        self.assertEqual((self.folder / "own").read_text(), "done\n")
        counts, warnings = self.event_counts()
        self.assertEqual(counts["MPI_Comm_size"], 150000)
        self.assertNotIn("damaged", warnings)

    def test_threads_that_a_constructor_waits_for_are_not_held_up(self):
        plugin = compiled("cc", "busy_constructor.c", "-shared", "-fPIC")
        self.mpirun(1, self.program("process.c"), "loads", PLUGIN=plugin)
        self.assertEqual(len(self.convert().rows), 3)

    @not_sanitized
    def test_programs_that_are_built_with_a_sanitizer(self):
        for compiler, kind in itertools.product(["gcc", "clang"], ["address", "thread"]):
            with self.subTest(compiler=compiler, sanitizer=kind):
                flags = f"-fsanitize={kind}", INCLUDE
                program = compiled(compiler, "marks.c", *flags)
                # Older runtimes cannot cope with every layout that a newer kernel picks.
                self.execute("setarch", "-R", program, "threads", LSAN_OPTIONS="detect_leaks=0")
                view = self.convert()
                counts = [len(view.values(row, 1000)) for row in range(len(view.rows))]
                self.assertEqual(counts.count(20001), 4)

    @too_slow_if_sanitized
    def test_ten_thousand_short_threads(self):
        result = self.mpirun(1, self.program("process.c"), "short_threads", WEFT_BUFFER_KIB=32)
        self.assert_one_notice(result, "256 threads")
        self.assertEqual(len(list(self.trace.glob("*/*.*[mr]"))), 10001)
        counts, warnings = self.event_counts()
        self.assertEqual((counts["MPI_Comm_size"], warnings), (10000, ""))

    @on_each_mpi
    def test_a_signal_handler_that_interrupts_a_record_spoils_none(self):
        result = self.mpirun(1, self.program("process.c"), "interrupted", WEFT_BUFFER_KIB=32)
        polls, interrupts = map(int, result.stdout.split()[:2])
        [warning] = self.weft("convert", self.trace, "--views", "mpi").stderr.splitlines()
        counts, _ = self.event_counts()
        self.assertEqual((counts["MPI_Iprobe"], counts["MPI_Comm_size"]), (polls, polls))
        # A handler that finds its thread inside the tracer records nothing, and is counted.
        missed = int(re.search(r"(\d+) calls or marks of signal handlers", warning)[1])
        self.assertEqual(counts["MPI_Comm_rank"] + missed, interrupts)
        self.assertIn(counts["MPI_Comm_rank"], range(2, interrupts))
