"""Where the commands write: links, FIFOs, closed descriptors, full disks and shared folders."""
import concurrent.futures
import os
import re
import shutil
import stat
import subprocess

from support import streams
from support.mpi_view import MessageTest
from support.product import ROOT, WEFT, needs, not_sanitized, on_each_mpi_with
from support.product import require_library

RUN = ROOT / "tests/emulator/format_1/run-001"
FILE_COMMANDS = [
    ["report", RUN, "--html"],
    ["diff", RUN, RUN, "--html"],
    ["export", RUN, "--to", "clog2", "-o"],
    ["export", RUN, "--to", "dimemas", "-o"],
    ["export", RUN, "--to", "perfetto", "-o"],
]


class OutputTest(MessageTest):
    def shell(self, script, *arguments, status=0):
        """In the script, "$@" is weft with these arguments."""
        return self.execute("sh", "-c", script, "sh", WEFT, *arguments, traced=False, status=status)

    def file_commands(self):
        commands = FILE_COMMANDS[:-1]
        with self.subTest("perfetto"):
            require_library("PROTOZERO")
            commands = FILE_COMMANDS
        return commands

    def plain_output(self, command):
        self.weft(*command, "plain/out")
        content = (self.folder / "plain/out").read_bytes()
        shutil.rmtree(self.folder / "plain")
        return content

    def read_fifo(self, fifo, write):
        """Makes it, and returns what arrives there during `write`."""
        os.mkfifo(fifo)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            content = pool.submit(fifo.read_bytes)
            with fifo.open("wb"):  # So that the reader ends even if nothing else opens it.
                write()
        self.assertTrue(fifo.is_fifo())
        fifo.unlink()
        return content.result()

    def assert_no_drafts(self):
        self.assertEqual(list(self.folder.rglob(".*")), [])

    def require(self, *command):
        probe = subprocess.run(command, capture_output=True, text=True)
        if probe.returncode != 0:
            self.skipTest(f"{command[0]} is not allowed here: {probe.stderr.strip()}")


class Targets(OutputTest):
    def test_a_file_is_written_through_a_chain_of_links_that_dangles(self):
        (self.folder / "a").mkdir()
        (self.folder / "out").symlink_to("a/next")
        (self.folder / "a/next").symlink_to("../new/out")
        for command in self.file_commands():
            self.weft(*command, "out")
            self.assertEqual((self.folder / "new/out").read_bytes(), self.plain_output(command))
            shutil.rmtree(self.folder / "new")
        self.assert_no_drafts()

    def test_a_file_keeps_its_permissions(self):
        page = self.folder / "page"
        (self.folder / "link").symlink_to(page)
        for mode in 0o600, 0o666, 0o444:
            page.write_text("old")
            page.chmod(mode)
            self.weft("report", RUN, "--html", "link")
            self.assertEqual(stat.S_IMODE(page.stat().st_mode), mode)
            self.assertIn("</html>", page.read_text())

    def test_a_folder_is_written_through_a_link(self):
        for command, file in [
            (["convert", RUN], "mpi.prv"),
            (["replay", RUN], "run-001"),
            (["export", RUN, "--to", "csv"], "calls.csv"),
        ]:
            for exists in False, True:
                self.setUp()
                (self.folder / "link").symlink_to("real/")
                if exists:
                    (self.folder / "real").mkdir(0o700)
                self.weft(*command, "-o", "link/")
                self.assertTrue((self.folder / "real" / file).exists())
                self.assertEqual((self.folder / "real").stat().st_mode & 0o77 == 0, exists)

    def test_a_loop_of_links_is_refused(self):
        for name, target in ("loop", "loop"), ("detour", "missing/../loop"):
            (self.folder / name).symlink_to(target)
            said = self.weft("report", RUN, "--html", name, status=1).stderr
            self.assertRegex(said, "error: cannot .*(loop|detour)")
            self.assertTrue((self.folder / name).is_symlink())

    def test_a_name_may_be_as_long_as_the_file_system_allows(self):
        self.weft("report", RUN, "--html", "n" * os.pathconf(self.folder, "PC_NAME_MAX"))

    def test_a_link_does_not_lead_a_conversion_over_its_input(self):
        self.weft("convert", RUN, "-o", "first")
        (self.folder / "out").mkdir()
        (self.folder / "out/mpi.prv").symlink_to("../first/mpi.prv")
        said = self.weft("convert", "first/mpi.prv", "-o", "out", status=1).stderr
        self.assertIn("would overwrite it", said)

    def test_a_fifo_gets_what_a_file_would(self):
        for command in self.file_commands():
            content = self.read_fifo(self.folder / "out", lambda: self.weft(*command, "out"))
            self.assertEqual(content, self.plain_output(command))

    def test_a_fifo_gets_a_timeline_from_any_number_of_workers(self):
        self.halo(4, 500)
        self.weft("convert", self.trace, "-o", "out")
        prv = self.folder / "out/mpi.prv"
        expected = prv.read_bytes()
        prv.unlink()
        command = [WEFT, "convert", self.trace, "-o", "out"]
        for convert in [
            lambda: self.execute(*command, traced=False),
            lambda: self.mpirun(2, *command, "--distributed", traced=False),
        ]:
            self.assertEqual(self.read_fifo(prv, convert), expected)
        self.assert_no_drafts()

    def test_a_reader_that_leaves_is_an_error_and_leaves_no_draft(self):
        self.halo(4, 2000)
        (self.folder / "out").mkdir()
        os.mkfifo(self.folder / "out/mpi.prv")
        script = 'timeout 60 head -c 1 out/mpi.prv & exec "$@"'
        said = self.shell(script, "convert", self.trace, "-o", "out", status=1).stderr
        self.assertIn("cannot write out/mpi.prv: Broken pipe", said)
        self.assert_no_drafts()

    def test_a_link_to_standard_output_gets_the_export_alone(self):
        (self.folder / "out").symlink_to("/proc/self/fd/1")
        command = ["export", RUN, "--to", "clog2", "-o"]
        for script in 'printf old > got; "$@" | cat >> got', '(printf old; "$@") > got':
            self.shell(script, *command, "out")
            self.assertEqual(
                (self.folder / "got").read_bytes(), b"old" + self.plain_output(command)
            )

    def test_commands_with_equal_pids_do_not_share_a_draft(self):
        container = ["unshare", "--map-root-user", "--pid", "--mount-proc", "--kill-child"]
        self.require(*container, "true")
        self.halo(4, 5000)
        self.weft("convert", self.trace, "-o", "alone")
        # The first command waits at a full FIFO, with its draft of thread.prv open, while the
        # second one writes a thread.prv of another run.
        (self.folder / "out").mkdir()
        os.mkfifo(self.folder / "out/mpi.prv")
        convert = " ".join(container) + ' "$1" convert -o out'
        script = f"""{convert} weft-trace &
            {{ head -c 1 > first; {convert} "$2" --views thread; cat > rest; }} < out/mpi.prv
            wait $!"""
        self.shell(script, RUN)
        self.shell("cmp out/thread.prv alone/thread.prv")
        self.assert_no_drafts()


class StandardStreams(OutputTest):
    def test_an_error_keeps_its_status_when_it_cannot_be_told(self):
        for script in 'exec "$@" 2>&-', 'exec "$@" <&- >&- 2>&-', 'ulimit -f 0; exec "$@" 2> log':
            self.shell(script, "report", "missing", status=1)
        self.shell('exec "$@" 2>&-', status=2)

    def test_a_notice_that_cannot_be_told_fails_nothing(self):
        self.shell('exec "$@" 2>&-', "convert", RUN.with_name("run-002"), "-o", "out")
        self.shell('exec "$@" 2>&-', "replay", RUN, "-o", "predicted")

    def test_an_answer_that_cannot_be_written_is_an_error(self):
        for command in ["--help"], ["report", RUN], ["dump", RUN]:
            said = self.shell('exec "$@" >&-', *command, status=1).stderr
            self.assertRegex(said, "error: cannot write the output: Bad file descriptor")

    def test_no_output_takes_the_place_of_a_closed_stream(self):
        self.halo(4, 2000)
        (self.folder / "out").mkdir()
        os.mkfifo(self.folder / "out/mpi.prv")
        script = """"$@" <&- >&- 2>&- &
            { head -c 1 > first; readlink /proc/$!/fd/[012]; cat > rest; } < out/mpi.prv
            wait"""
        held = self.shell(script, "convert", self.trace, "-o", "out").stdout
        self.assertEqual(held.split(), ["/dev/null"] * 3)

    def test_a_program_finds_a_closed_stream_closed(self):
        self.shell('exec "$@" <&-', "run", "--", "test", "!", "-e", "/proc/self/fd/0")


@needs("OTF2")
class Otf2(OutputTest):
    EXPORT = ["export", "weft-trace", "--to", "otf2", "-o"]

    def printed(self, *options):
        return self.printed_by("otf2-print", "--warnings-as-errors", *options, "out/traces.otf2")

    def test_a_limit_on_file_size_is_an_error_that_leaves_nothing(self):
        for steps, blocks in (20, 1), (20000, 1000):
            shutil.rmtree(self.trace, ignore_errors=True)
            self.halo(2, steps)
            said = self.shell(f'ulimit -f {blocks}; exec "$@"', *self.EXPORT, "out", status=1)
            self.assertRegex(said.stderr, r"\Aweft: error: cannot .* out: File.* too large\n\Z")
            self.assertEqual(list(self.folder.iterdir()), [self.trace])

    @not_sanitized
    def test_a_disk_that_fills_at_any_point_is_an_error_that_leaves_nothing(self):
        (self.folder / "disk").mkdir()
        private = ["unshare", "--map-root-user", "--mount"]
        self.require(*private, "mount", "-t", "tmpfs", "none", self.folder / "disk")
        script = 'mount -t tmpfs -o $0 none disk && { "$@"; echo $?; ls -A disk; }'

        def export(limit):
            command = [*private, "sh", "-c", script, limit, WEFT, *self.EXPORT, "disk/out"]
            result = self.execute(*command, traced=False)
            if result.stdout != "wrote disk/out\n0\nout\n":
                self.assertEqual(result.stdout, "1\n", limit)
                self.assertRegex(result.stderr, r"\Aweft: error: .* disk/out: No space .*\n\Z")
            return result.stdout != "1\n"

        self.halo(2, 1)
        self.assertEqual([export(f"size={4 * n}k") for n in range(1, 7)], [False] * 5 + [True])
        self.assertEqual([export(f"nr_inodes={n}") for n in range(1, 10)], [False] * 8 + [True])
        shutil.rmtree(self.trace)
        self.halo(2, 60000)  # A thread's file is then larger than the library's buffer.
        self.assertEqual({export(f"size={size}m") for size in range(20, 80, 4)}, {False, True})

    @not_sanitized
    def test_threads_take_no_descriptors_and_little_memory(self):
        self.mpirun(2, self.program("crowds.c"), "thread_a_message", 300)
        self.shell('ulimit -n 16; ulimit -d 100000; exec "$@"', *self.EXPORT, "out")
        self.assertEqual(len(re.findall("^MPI_RECV ", self.printed(), re.M)), 300)

    def test_a_location_group_has_the_id_of_its_rank(self):
        self.mpirun(3, self.program("messages.c"), "ring")
        for stream, host in zip(streams.streams_of(self.trace), [b"a", b"b", b"a"]):
            streams.add_attributes(stream, b"host\0%s\0" % host)
        self.weft(*self.EXPORT, "out")
        groups = re.findall(r'^LOCATION_GROUP +(\d+) +Name: "rank (\d+)"', self.printed("-G"), re.M)
        self.assertEqual(groups, [("0", "0"), ("1", "1"), ("2", "2")])

    @on_each_mpi_with("MPI_Isendrecv")
    def test_active_requests_have_different_ids(self):
        self.mpirun(1, self.program("crowds.c"), "restarted_barriers")
        self.weft(*self.EXPORT, "out")
        text = self.printed()
        begun = re.findall(r"^NON_BLOCKING_COLLECTIVE_REQUEST .*Request: (\d+)", text, re.M)
        ended = re.findall(r"^NON_BLOCKING_COLLECTIVE_COMPLETE .*Request: (\d+)", text, re.M)
        self.assertEqual((len(begun), begun.count(begun[0])), (2049, 1))
        self.assertEqual(ended, begun[1:] + begun[:1])


class Races(OutputTest):
    def test_threads_that_share_an_envelope_pair_forwards_for_any_number_of_workers(self):
        self.mpirun(2, self.program("crowds.c"), "one_envelope", 3000)
        self.weft("convert", self.trace, "-l")
        self.assertEqual(len(self.mpi_view().arrows), 12000)
        streams.spread_over_hosts(self.trace)  # Workers share a trace out by host.
        command = [WEFT, "convert", self.trace, "--views", "mpi", "-l", "-o"]
        self.execute(*command, "one", traced=False)
        self.mpirun(2, *command, "two", "--distributed", traced=False)
        self.shell("cmp one/mpi.prv two/mpi.prv")
