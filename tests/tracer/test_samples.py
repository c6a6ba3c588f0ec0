"""Threads are sampled, and the program cannot tell."""
import platform
import re
import unittest

from support.product import LIBRARY, ProductTest, compiled, needs, not_sanitized, on_each_mpi

KERNEL = tuple(map(int, re.findall(r"\d+", platform.release())[:2]))
IS_DEFAULT = platform.machine() == "x86_64" and KERNEL >= (5, 9)


class Samples(ProductTest):
    def run_scenario(self, scenario, rate=10000, status=0, **variables):
        program = self.program("signals.c", "-fopenmp")
        result = self.execute(program, scenario, WEFT_SAMPLE=rate, status=status, **variables)
        self.assertEqual([text for text in self.notices(result) if "libgomp" not in text], [])
        return self.answer("report", self.trace)

    def milliseconds(self, report, function="work"):
        return sum(row["time_ns"] for row in report["code"] if row["function"] == function) / 1e6

    @unittest.skipUnless(IS_DEFAULT, "this kernel's timers may interrupt system calls")
    @on_each_mpi
    def test_no_system_call_is_interrupted(self):
        self.assertGreater(self.run_scenario("system_calls")["sampling"]["samples"], 10)

    @not_sanitized
    def test_the_program_cannot_tell(self):
        for scenario, missing in [
            ("takes_the_signal", "the program has taken SIGURG for itself"),
            ("resets_handlers", ""),
            ("waits_for_any_signal", None),
            ("profiles_itself", ""),
            ("small_stacks", ""),
            ("signal_stacks", "a thread's signal stack is too small for them"),
            ("children", ""),
            # Its threads outnumber two cores, and one that takes turns may miss every tick.
            ("locks", "(a thread ran only between the kernel's ticks.*)?"),
            ("hooked_mappings", ""),
            ("wrong_tables", ""),
            ("cancels", ""),
        ]:
            with self.subTest(scenario):
                self.execute(self.program("signals.c", "-fopenmp"), scenario, traced=False)
                sampling = self.run_scenario(scenario)["sampling"]
                self.assertGreater(sampling["samples"], 5)
                if missing is not None:
                    self.assertRegex(sampling["missing"], f"^{missing}$")

    @needs("LIBDW")
    def test_openmp_workers_are_sampled_and_the_rate_leaves_the_time_as_it_is(self):
        for rate in 100, 10000:
            report = self.run_scenario("workers", rate)
            self.assertEqual(report["sampling"]["rate"], rate)
            self.assertAlmostEqual(self.milliseconds(report), 600, delta=90)

    def test_threads_that_are_older_than_the_recording_are_reported(self):
        self.assertEqual(self.run_scenario("workers")["sampling"]["missing"], "")
        report = self.run_scenario("workers", EARLY_WORKERS=1)
        self.assertIn("older than MPI_Init", report["sampling"]["missing"])

    @not_sanitized
    def test_perf_is_not_needed(self):
        refusal = compiled("cc", "no_perf.c", "-shared", "-fPIC")
        report = self.run_scenario("workers", LD_PRELOAD=f"{LIBRARY} {refusal}")
        self.assertGreater(report["sampling"]["samples"], 50)

    def test_the_rate_is_200_where_that_is_harmless_and_0_takes_none(self):
        sampling = self.run_scenario("workers", None)["sampling"]
        self.assertEqual(sampling["rate"], 200 if IS_DEFAULT else 0)
        self.assertEqual(bool(sampling["missing"]), not IS_DEFAULT)
        report = self.run_scenario("workers", 0)
        self.assertEqual((report["code"], report["sampling"]["missing"]), ([], ""))

    @not_sanitized
    def test_on_an_older_kernel_it_takes_the_setting(self):
        command = "setarch", "--uname-2.6", self.program("signals.c", "-fopenmp"), "workers"
        self.execute(*command)
        self.assertRegex(self.weft("report", self.trace).stdout, "no samples .* `--sample 200`")
        self.execute(*command, WEFT_SAMPLE=200)
        self.assertRegex(self.weft("report", self.trace).stdout, r"Code, from \d+ samples")

    @needs("LIBDW")
    def test_a_thread_that_only_computes_flushes_them_and_they_survive_a_kill(self):
        report = self.run_scenario("killed", 250, status=-9, WEFT_BUFFER_KIB=32)
        self.assertAlmostEqual(self.milliseconds(report), 800, delta=160)
        self.assertGreater(self.weft("dump", self.trace).stdout.count(" OF[ "), 2)
        self.assertEqual(
            [frame["function"] for frame in report["code"][0]["call_path"]],
            ["work", *["wander"] * 101, "wander_and_die"],
        )
