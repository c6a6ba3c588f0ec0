"""No run damages another, and a shared file system is asked for little."""
import collections
import re
import shutil
import stat
import subprocess
import sys
import time
import unittest
from pathlib import Path

from support.product import INCLUDE, LIBRARY, ProductTest, compiled, not_sanitized, on_each_mpi
from support.product import require

OWN_PIDS = ["unshare", "-rpf", "--mount-proc"]
HAS_PID_NAMESPACES = subprocess.run([*OWN_PIDS, "true"], capture_output=True).returncode == 0
# Each of these asks a file server about a name or its attributes.
METADATA = "%file,%stat,%fstat,getdents64,fallocate,ioctl"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Files(ProductTest):
    def starts(self):
        return self.program("starts.c", INCLUDE)

    def replace_folder_under(self, take_away, *arguments):
        """Records a second job where the first one's folder was. Returns the first's notices."""
        with self.start(self.starts(), "outlives", *arguments, ALPS_APP_PE=0) as first:
            while not (self.folder / "ready").exists() and first.poll() is None:
                time.sleep(0.01)
            take_away(self.trace)
            self.execute(self.starts(), "idle", "and is killed", ALPS_APP_PE=0, status=-9)
            second = contents(self.trace)
            (self.folder / "go").touch()
            _, notices = first.communicate(timeout=90)
        self.assertEqual(first.returncode, 0)
        self.assertIn("rank0.thread1.stream", [path.name for path in second])
        self.assertTrue(contents(self.trace) == second, "the second job's files have changed")
        return notices

    def test_a_job_whose_folder_was_removed_leaves_the_next_job_alone(self):
        for closes_descriptors in [], ["closes"]:
            self.setUp()
            notices = self.replace_folder_under(shutil.rmtree, *closes_descriptors)
            self.assertIn("recording stops", notices)

    def test_a_job_whose_folder_was_moved_goes_on_in_it(self):
        moved = self.folder / "moved"
        self.assertEqual(self.replace_folder_under(lambda trace: trace.rename(moved)), "")
        counts, warnings = self.event_counts(moved)
        self.assertEqual((counts["MPI_Comm_size"], warnings), (100001, ""))

    @unittest.skipUnless(HAS_PID_NAMESPACES, "needs a pid namespace")
    def test_processes_with_equal_pids_lose_nothing(self):
        program = compiled("cc", "marks.c", INCLUDE)
        jobs = [self.start(*OWN_PIDS, program, "threads", ALPS_APP_PE=rank) for rank in range(4)]
        self.assertEqual([job.communicate(timeout=90)[1] for job in jobs], [""] * 4)
        self.assertEqual([run.name for run in self.trace.glob("run-*")], ["run-001"])
        view = self.convert()
        counts = [len(view.values(row, 1000)) for row in range(len(view.rows))]
        self.assertEqual(counts.count(20001), 16)

    def test_buffers_outside_the_trace_folder_are_their_owners_alone(self):
        self.execute(self.starts(), "idle", "and is killed", WEFT_TMPDIR="local", status=-9)
        [buffer] = (self.folder / "local").iterdir()
        self.assertEqual(stat.S_IMODE(buffer.stat().st_mode), 0o600)

    @not_sanitized
    def test_a_folder_without_shared_mappings_gets_its_buffers_elsewhere(self):
        system = compiled("cc", "odd_system.c", "-DNO_MAPPINGS", "-shared", "-fPIC")
        preload = f"{LIBRARY} {system}"
        result = self.mpirun(2, self.program("process.c"), "polls", 30000, LD_PRELOAD=preload)
        [notice] = self.notices(result)
        self.assertIn("allows no shared mappings, so the buffers go into /dev/shm", notice)
        self.assertEqual(self.convert().calls(1).count("MPI_Iprobe"), 30000)

        self.execute(self.starts(), "idle", "and is killed", LD_PRELOAD=preload, status=-9)
        stream = (self.trace / "run-002").glob("*.thread0.stream")
        buffer = Path(re.search(rb"/dev/shm/[^\0]+", next(stream).read_bytes())[0].decode())
        self.addCleanup(buffer.unlink)
        self.assertEqual(self.event_counts()[0]["MPI_Barrier"], 10)

    def test_a_message_that_cannot_be_written_kills_nobody(self):
        program = [self.program("process.c"), "polls", 1]
        closed_pipe = "import os, signal, sys; r, w = os.pipe(); os.dup2(w, 2); os.close(r)"
        start = "signal.signal(signal.SIGPIPE, signal.SIG_DFL); os.execv(sys.argv[1], sys.argv[1:])"
        self.execute(sys.executable, "-c", f"{closed_pipe}; {start}", *program, WEFT_BUFFER_KIB="x")
        self.assertEqual(self.event_counts()[0]["MPI_Iprobe"], 1)

    def test_a_message_takes_no_standard_descriptor(self):
        script = """import ctypes, os
os.close(0)
ctypes.CDLL(None).MPI_Barrier(0)
print(os.open(".", os.O_RDONLY))"""
        result = self.execute(sys.executable, "-c", script)
        self.assertEqual((result.stdout, len(self.notices(result))), ("0\n", 1))

    def test_a_rank_that_waits_for_the_note_can_be_terminated(self):
        program = [self.program("process.c"), "polls", 1]
        rank = {"PALS_RANKID": 1, "PALS_APID": 7}
        self.execute(*program, **rank)
        [note] = self.trace.glob(".launch-*")
        note.write_text("")
        began = time.monotonic()
        self.execute("timeout", 1, *program, status=124, **rank)
        self.assertLess(time.monotonic() - began, 10)

    def metadata_operations(self, polls, binaries):
        """By rank, less the reads of a note that is still being written."""
        for log in self.folder.glob("calls.*"):
            log.unlink()
        strace = ["strace", "-ff", "-y", "-o", "calls", "-e", f"trace={METADATA}"]
        program = [self.program("process.c"), "polls", polls]
        preload = ["-E", f"LD_PRELOAD={LIBRARY}"]
        # A sample that happens to land in a library makes that one more binary to keep.
        settings = {"WEFT_BINARIES": binaries, "WEFT_SAMPLE": 0}
        self.mpirun(2, *strace, *preload, *program, traced=False, **settings)
        ranks = []
        for log in self.folder.glob("calls.*"):
            lines = [line for line in log.read_text().splitlines() if str(self.trace) in line]
            note = [line for line in lines if re.match(r"openat.*/\.launch-[\d-]+\.0\"", line)]
            others = collections.Counter(line.split("(")[0] for line in lines if line not in note)
            ranks += [others] * bool(lines)
        return sorted(ranks, key=lambda counts: counts["mkdir"])

    @not_sanitized
    @on_each_mpi
    def test_metadata_operations_are_few_whatever_the_flushes_and_the_earlier_runs(self):
        require("strace")
        for number in range(1, 301):
            (self.trace / f"run-{number:03}").mkdir(parents=True)
        joiner, maker = self.metadata_operations(300000, "none")
        # Each removes its buffer. Rank 0, which may be either, also removes the note.
        self.assertEqual(joiner["unlinkat"] + maker["unlinkat"], 3)
        self.assertLessEqual(joiner.total(), 16, joiner)
        self.assertEqual((joiner["getdents64"], joiner["mkdir"], maker["mkdir"]), (0, 0, 1))
        self.assertLessEqual(maker.total(), joiner.total() + 10, maker)
        self.assertEqual([path.name for path in self.trace.glob(".*")], [])

        # Once a build is kept, one rank of the host looks for it.
        self.metadata_operations(1, "keep")
        looking = sum(counts.total() for counts in self.metadata_operations(1, "keep"))
        self.assertLessEqual(looking, 14 + 24 + 3)
