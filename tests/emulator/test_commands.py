"""The weft program: its help, exit status and files."""
import os
import pty
import re
import struct
import subprocess

from support.product import WEFT, ProductTest, not_sanitized, on_each_mpi, tool


class Commands(ProductTest):
    def record(self, polls=3):
        self.mpirun(2, self.program("process.c"), "polls", polls)

    def test_every_command_has_help_with_an_example(self):
        commands = re.findall(
            r"^  (\w+) ",
            self.weft("--help").stdout.split("Subcommands:")[1].split("Example")[0],
            re.M,
        )
        self.assertLessEqual({"run", "convert", "dump"}, set(commands))
        for command in commands:
            self.assertIn(f"Example:\n  weft {command}", self.weft(command, "--help").stdout)

    def test_a_wrong_call_exits_2_and_refused_input_1(self):
        for arguments in (
            [],
            ["knit"],
            ["convert"],
            ["convert", ".", "--what"],
            ["convert", ".", "--views", "x"],
            ["run"],
        ):
            self.assertNotEqual(self.weft(*arguments, status=2).stderr, "")
        self.assertIn("nowhere: No such file", self.weft("convert", "nowhere", status=1).stderr)
        self.assertIn("is not a trace", self.weft("dump", ".", status=1).stderr)

    @on_each_mpi
    def test_run_preloads_passes_settings_and_keeps_the_exit_status(self):
        self.weft(
            "run",
            "-o",
            "elsewhere",
            "--exclude",
            "MPI_Iprobe",
            "--",
            tool(self.abi, "mpirun"),
            "-n",
            2,
            self.program("process.c"),
            "polls",
            1,
        )
        self.trace = self.folder / "elsewhere"
        self.assertEqual(
            self.convert().calls(1), ["MPI_Init_thread", "MPI_Comm_size", "MPI_Finalize"]
        )
        self.weft("run", "--", "sh", "-c", "exit 7", status=7)
        self.assertIn("cannot run no-such", self.weft("run", "--", "no-such", status=127).stderr)

    def test_output_goes_where_asked_and_does_not_depend_on_the_workers(self):
        self.record(30000)
        self.weft("convert", self.trace, "-o", "one", "-j", 1)
        self.weft("convert", "--views", "cpu", self.trace, "-o", "two", "-j", 2)
        self.assertEqual(
            sorted(file.name for file in (self.folder / "two").iterdir()),
            ["cfg", "cpu.pcf", "cpu.prv", "cpu.row", "weft-run.txt"],
        )
        self.assertEqual(
            (self.folder / "one/cpu.prv").read_bytes(), (self.folder / "two/cpu.prv").read_bytes()
        )

    def test_a_failed_write_leaves_no_file(self):
        self.record(30000)
        result = self.execute(
            "sh",
            "-c",
            f"ulimit -f 100; exec {WEFT} convert weft-trace -o out",
            traced=False,
            status=1,
        )
        self.assertRegex(result.stderr, r"cannot write out/\w+.prv: File too large")
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def test_a_missing_or_empty_stream_is_named(self):
        self.record()
        stream = self.trace / "run-001/rank1.thread0.stream"
        stream.write_bytes(b"")
        self.assertIn(f"{stream} is empty", self.weft("convert", self.trace).stderr)
        stream.unlink()
        self.assertIn("nothing of rank 1", self.weft("convert", self.trace).stderr)

    def test_a_later_format_is_refused(self):
        self.record()
        with open(self.trace / "run-001/rank0.thread0.stream", "r+b") as stream:
            stream.seek(8)
            stream.write(struct.pack("<I", 3))
        self.assertIn(
            "rank0.thread0.stream has format version 3",
            self.weft("convert", self.trace, status=1).stderr,
        )

    @not_sanitized
    def test_long_work_fits_little_memory_and_shows_progress_on_a_terminal(self):
        self.mpirun(1, self.program("process.c"), "polls", 4_000_000)
        limit = 36_000_000
        terminal, side = pty.openpty()
        process = subprocess.Popen(
            ["prlimit", f"--data={limit}", WEFT, "convert", self.trace, "--views=thread", "-j1"],
            stdout=subprocess.DEVNULL,
            stderr=side,
        )
        process.wait()
        os.close(side)
        self.assertEqual(process.returncode, 0)
        self.assertRegex(os.read(terminal, 4096).decode(), r"converting: +\d+%")
        os.close(terminal)
        self.assertGreater((self.trace / "thread.prv").stat().st_size, 10 * limit)
