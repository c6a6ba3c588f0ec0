"""`weft run --hang-after` and `--summary`."""
import os
import re
import signal
import subprocess
import time
from pathlib import Path

from support.environment import ENVIRONMENT
from support.planted import PlantedTest, line
from support.product import ROOT, WEFT, on_each_mpi, too_slow_if_sanitized

DEADLOCKED = 122


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


class Watched(PlantedTest):
    source = "hangs.c"

    def watched(self, *options, command):
        return WEFT, "run", *options, "--", *command

    def log(self, *options, command, status=0):
        result = self.execute(*self.watched(*options, command=command), traced=False, status=status)
        return "\n".join(self.notices(result))

    def assert_has_ended(self):
        runs = self.answer("runs", self.trace)["runs"]
        self.assertEqual([run["state"] for run in runs], ["unfinished"])

    def read_until(self, job, words):
        text = ""
        while words not in text:
            text += (more := job.stderr.readline())
            self.assertTrue(more, text)
        return text


class Watchdog(Watched):
    @on_each_mpi
    def test_a_deadlock_is_explained_and_ended(self):
        for scenario, call in self.sample([("blocks", "MPI_Recv"), ("polls", "MPI_Test")]):
            with self.subTest(scenario=scenario):
                self.setUp()
                options = ["--hang-after", "300ms", "--keep", "1MiB"]
                log = self.log(*options, command=self.launch(2, scenario), status=DEADLOCKED)
                self.assertRegex(log, f"Deadlock: .*{call}")
                self.assertIn("The watchdog ends the job.", log)
                self.assert_has_ended()
                self.assertIn(line(scenario, self.source), log)

    def test_the_ranks_of_a_script_are_ended_too(self):
        script = ["sh", "-c", '"$@" >/dev/null 2>&1; sleep 60', "-", *self.launch(2, "blocks")]
        self.log("--hang-after", "200ms", command=script, status=DEADLOCKED)
        self.assert_has_ended()

    @on_each_mpi
    def test_a_rank_that_computes_for_ten_times_the_limit_is_left_alone(self):
        log = self.log("--hang-after", "100ms", command=self.launch(2, "computes", 1000))
        self.assertIn("The job is left running", log)
        self.assertNotIn("eadlock:", log)

    def test_a_stopped_rank_is_waited_for(self):
        command = self.watched("--hang-after", "100ms", command=self.launch(2, "is_stopped"))
        with self.start(*command, traced=False) as job, self.ending(job):
            pid = int(job.stdout.readline())
            try:
                self.read_until(job, "has stopped rank 1")
            finally:
                os.kill(pid, signal.SIGCONT)
            self.assertEqual(job.wait(60), 0)

    def test_another_jobs_deadlock_in_the_same_folder_is_not_its_own(self):
        command = self.watched("--hang-after", "100ms", command=["sleep", 60])
        with self.start(*command, traced=False) as job, self.ending(job):
            with self.hung("blocks", ["MPI_Recv"] * 2):
                time.sleep(0.8)
                self.assertEqual(self.answer("runs", self.trace)["runs"][0]["state"], "running")
                self.assertIsNone(job.poll())

    def test_ranks_whose_pids_mean_others_here_are_not_signalled(self):
        apart = ["unshare", "-rpf", "--mount-proc", "--kill-child"]
        if subprocess.run([*apart, "true"], capture_output=True).returncode:
            self.skipTest("needs namespaces")
        command = self.watched("--hang-after", "100ms", command=[*apart, *self.launch(2, "blocks")])
        with self.start(*command, traced=False) as job:
            try:
                while "Deadlock" not in (log := self.read_until(job, "left running")):
                    pass
                self.assertIn("cannot see ranks 0, 1", log)
            finally:
                job.kill()

    def test_a_bad_limit_is_refused(self):
        for limit in ["soon", "0", "1ms", "-3s"]:
            result = self.weft("run", f"--hang-after={limit}", "--", "true", status=2)
            self.assertIn("at least 100ms", result.stderr)


class Passing(Watched):
    OPTIONS = ("--hang-after", "1h", "--summary")

    def test_stdin_and_the_exit_status(self):
        command = self.watched(*self.OPTIONS, command=["sh", "-c", "read word; echo $word; exit 7"])
        place = {"cwd": self.folder, "env": ENVIRONMENT}
        result = subprocess.run(command, input="hello\n", capture_output=True, text=True, **place)
        self.assertEqual((result.returncode, result.stdout), (7, "hello\n"))
        self.assertIn("has left no trace", result.stderr)
        self.weft("run", *self.OPTIONS, "--", "./absent", status=127)

    def test_signals_reach_the_command_and_its_death_is_wefts(self):
        script = "trap 'echo usr1' USR1; echo $$; while :; do sleep 0.02; done"
        command = self.watched(*self.OPTIONS, command=["sh", "-c", script])
        for number in signal.SIGTERM, signal.SIGKILL:
            with self.start(*command, traced=False) as job, self.ending(job):
                pid = int(job.stdout.readline())
                job.send_signal(signal.SIGUSR1)
                self.assertEqual(job.stdout.readline(), "usr1\n")
                job.send_signal(number)
                self.assertEqual(job.wait(60), -number)
                job.stdout.read()
                self.assertFalse(is_alive(pid))


class Summary(Watched):
    def test_a_finished_job_gets_its_top_finding_and_budget(self):
        log = self.log("--summary", command=self.launch(2, "computes", 300))
        self.assertLessEqual(len(log.splitlines()), 5)
        for finding in self.answer("report", self.trace)["findings"][:2]:
            self.assertIn(finding["text"], log)
        self.assertIn("would save", log)
        self.assertRegex(log, r"Budget.* \d+%")
        self.assertNotIn("Error", log)
        self.assertIn(f"For more: weft report {self.trace}/run-001", log)

    def test_errors_are_told_and_leave_the_status(self):
        log = self.log("--summary", command=self.launch(2, "leaves_a_request"))
        self.assertRegex(log, "Error: .*MPI_Irecv")
        self.assertIn("weft check", log)

    @on_each_mpi
    def test_a_time_limit_gets_the_verdict(self):
        command = self.watched("--summary", command=self.launch(2, "blocks"))
        with self.start(*command, traced=False) as job, self.ending(job):
            self.inspect_when(job, lambda shown: shown["deadlock"])
            report = self.answer("report", self.trace)
            self.assertEqual(report["functions"]["MPI_Sendrecv_replace"]["calls"], 40)
            self.assertIn("The job is still running", report["findings"][1]["text"])
            job.terminate()
            self.assertIn("Deadlock", self.read_until(job, "For more: weft inspect"))

    @too_slow_if_sanitized
    def test_the_manuals_recipe_runs(self):
        page = (ROOT / "docs/always-on.md").read_text()
        script, cleaning = re.findall(r"```sh\n(.*?)```", page, re.S)
        script = script.replace("srun ./app", " ".join(map(str, self.launch(2, "computes", 1))))
        script = "module() { :; }\n" + script
        search = f"{WEFT.parent}:{os.environ['PATH']}"
        variables = {"traced": False, "WEFT_DIR": self.trace, "PATH": search}
        for job in 1, 2:
            result = self.execute("bash", "-ec", script, SLURM_JOB_ID=job, **variables)
            self.assertIn("Budget", result.stderr)
        for path in [self.trace / "1", *self.trace.glob("1/**/*")]:
            os.utime(path, (0, 0))
        self.execute("bash", "-ec", cleaning, **variables)
        self.assertEqual([path.name for path in self.trace.iterdir()], ["2"])
