"""report and diff find planted delays in real runs."""
import json
import os
import shutil
import unittest

from support.channel_view import read_labels
from support.planted import PlantedTest, line
from support.product import (
    ROOT,
    WEFT,
    compiled,
    needs,
    not_sanitized,
    on_each_mpi,
    too_slow_if_sanitized,
)
from support.product import tool


class Report(PlantedTest):
    def assert_wait(self, wait, kind, rank, site, cause, cause_site=None):
        found = wait["kind"], wait["rank"], wait["site"], wait["caused_by_rank"]
        self.assertEqual(found, (kind, rank, line(site), cause))
        self.assertGreater(wait["time_ns"], 150e6)
        if cause_site:
            self.assertEqual(wait["cause_site"], line(cause_site))

    @on_each_mpi
    def test_late_partners(self):
        for scenario, *expected in [
            ("late_sender", "late_sender", 0, "early_receive", 1, "late_send"),
            ("late_receiver", "late_receiver", 0, "early_send", 1, "late_receive"),
            ("polling", "late_sender", 0, "spin", 1),
        ]:
            self.assert_wait(self.answer("report", self.record(2, scenario))["waits"][0], *expected)

    @on_each_mpi
    def test_a_chain_of_delays_leads_to_its_first_rank(self):
        report = self.answer("report", self.record(4, "chain"))
        for rank, wait in enumerate(sorted(report["waits"][:3], key=lambda wait: wait["rank"]), 1):
            self.assert_wait(wait, "late_sender", rank, "chain_receive", 0, "chain_send")
        self.assertEqual(report["critical_path"][0]["rank"], 0)
        self.assertRegex(
            self.weft("report", self.trace).stdout.splitlines()[1],
            f"Rank 0 makes others wait .*{line('chain_send')}",
        )

        self.weft("convert", self.trace, "--views", "critical-path")
        labels = read_labels(self.trace / "critical-path.pcf")
        records = [
            text.split(":") for text in (self.trace / "critical-path.prv").read_text().splitlines()
        ]
        listed = sum(record[0] == "c" for record in records)
        self.assertEqual(records[0][-1].split(",")[-1], str(listed))
        events = [(int(r[5]), int(r[3]) - 1, int(r[7])) for r in records if r[0] == "2"]
        self.assertEqual(events[-1][0] - events[0][0], report["elapsed_ns"])
        _, (_, rank, value) = max((b[0] - a[0], a) for a, b in zip(events, events[1:]))
        self.assertEqual((rank, labels[50200005, value].split()[-3]), (0, line("chain_send")))

    @on_each_mpi
    def test_an_imbalance_is_blamed_on_its_phase_and_not_on_the_last(self):
        report = self.answer("report", self.record(2, "phases", 100))
        self.assert_wait(report["waits"][0], "wait_at_nxn", 0, "second_phase", 1, "first_phase")
        self.assertAlmostEqual(report["efficiency"]["load_balance"], 170 / 220, delta=0.1)
        self.assertEqual(report["regions"]["first"]["spread"]["max_rank"], 1)
        self.assertEqual(report["functions"]["MPI_Allreduce"]["bytes_sent"], 32)
        self.assertFalse(report["tracer"]["distorts"])

    def test_a_window_opens_with_the_values_that_hold(self):
        wait = self.answer("report", self.record(2, "late_sender"))["waits"][0]
        window = "--from", f"{wait['begin_ns'] + 1000}ns", "--to", f"{wait['end_ns'] - 1000}ns"
        view = self.convert(*window, "--ranks", "0")
        self.assertEqual(
            (view.duration, view.calls(0), view.calls(1)),
            (wait["end_ns"] - wait["begin_ns"] - 2000, ["MPI_Recv"], []),
        )
        self.assertIn(
            "no rank 2", self.weft("report", self.trace, "--ranks", "1-2", status=1).stderr
        )
        for wrong in [("--ranks", "1-"), ("--from", "3"), ("--from", "2s", "--to", "1s")]:
            self.weft("report", self.trace, *wrong, status=2)

    @needs("OMPT")
    def test_idle_openmp_threads_lower_the_openmp_share(self):
        launch = self.launch(1, "threads", flags=["-fopenmp"])
        self.execute(WEFT, "run", "--openmp", "--", *launch, traced=False)
        efficiency = self.answer("report", self.trace)["efficiency"]
        self.assertAlmostEqual(efficiency["openmp"], 0.5, delta=0.1)
        self.assertGreater(efficiency["parallel"], 0.9)

    @not_sanitized
    def test_files_and_a_tracer_that_distorts(self):
        file = self.answer("report", self.record(1, "busy"))["files"]["out<b>.dat"]
        self.assertEqual((file["calls"], file["bytes_sent"], file["bytes_received"]), (4, 400, 40))
        text = self.weft("report", self.trace, "--markdown").stdout
        self.assertIn("distorts", text)
        self.assertIn(r"| out\<b\>.dat |", text)


class Diff(PlantedTest):
    @on_each_mpi
    def test_a_slowed_phase_is_found_and_gated(self):
        base, slow = self.record(2, "phases", 0, name="a"), self.record(2, "phases", 100, name="b")
        diff = self.answer("diff", base, slow, "--fail-above", "5%", status=1)
        cause = diff["causes"][0]
        self.assertEqual((cause["rank"], cause["site"]), (1, line("first_phase")))
        for time in [
            cause["delta_ns"],
            cause["induced_wait_ns"],
            diff["regions"][0]["delta_ns"] * 2,
        ]:
            self.assertAlmostEqual(time, 400e6, delta=150e6)
        self.assertLess(
            self.answer("diff", slow, base, "--fail-above", "5%")["causes"][0]["delta_ns"], -250e6
        )

        saved = self.folder / "base.json"
        saved.write_text("\ufeff" + self.weft("report", base, "--json").stdout, newline="\r\n")
        self.assertEqual(self.answer("diff", saved, slow)["causes"], diff["causes"])
        self.assertIn(
            f"| 1 | {line('line_up')} in line_up .. {line('first_phase')}",
            self.weft("diff", saved, slow, "--markdown").stdout,
        )

    def test_unchanged_runs_show_no_regression(self):
        for name in "ababab":
            self.record(2, "phases", 0, name=name)
        runs = [sorted((self.folder / name).glob("run-*")) for name in "ab"]
        diff = self.answer("diff", "--base", *runs[0], "--new", *runs[1], "--fail-above", "10%")
        self.assertEqual([len(times) for times in diff["runs_ns"].values()], [3, 3])
        self.assertGreater(diff["noise"], 0)

    def test_a_binary_rebuilt_in_place_with_moved_lines(self):
        source, program = self.folder / "faults.c", self.folder / "app"
        for name, shift, delay in [("a", 0, 0), ("b", 7, 100)]:
            source.write_text("\n" * shift + (ROOT / "tests/programs/faults.c").read_text())
            shutil.copy(
                compiled(
                    tool(self.abi, "mpicc"),
                    source,
                    f"-I{ROOT}",
                    f"-I{ROOT}/tests/programs",
                    "-O0",
                    f"-DBUILD_{name}",
                ),
                program,
            )
            self.mpirun(2, program, "phases", delay, WEFT_DIR=name)
            if name == "a":
                (self.folder / "a.json").write_text(self.weft("report", "a", "--json").stdout)
        for base in ["a", "a.json"]:
            cause = self.answer("diff", base, "b")["causes"][0]
            self.assertEqual(cause["site"], f"faults.c:{int(line('first_phase')[9:]) + 7}")
            self.assertGreater(cause["time_ns"]["base"], 60e6)

    def test_other_rank_counts_give_the_scaling(self):
        diff = self.answer(
            "diff", self.record(1, "phases", 0, name="a"), self.record(2, "phases", 0)
        )
        self.assertAlmostEqual(diff["speedup"], 1, delta=0.2)
        self.assertAlmostEqual(diff["scaling_efficiency"], diff["speedup"] / 2)

    def test_a_baseline_of_the_first_schema_still_opens(self):
        saved = ROOT / "tests/emulator/report_schema_1.json"
        diff = self.answer("diff", saved, self.record(2, "late_sender"))
        self.assertEqual(diff["elapsed_ns"]["base"], json.loads(saved.read_text())["elapsed_ns"])

    @too_slow_if_sanitized
    def test_a_saved_report_of_any_size_opens(self):
        text = (ROOT / "tests/emulator/report_schema_1.json").read_text()
        (self.folder / "large.json").write_text(text.replace("\n", " " * (65 << 20), 1))
        self.assertEqual(self.answer("diff", "large.json", "large.json")["change"], 0)

    def test_gates_on_other_figures(self):
        base, slow = self.record(2, "phases", 0, name="a"), self.record(2, "phases", 100, name="b")
        for gate, status in [
            ("calls=0%", 0),
            ("calls:MPI_Send=0%", 0),
            ("messages=0%", 0),
            ("bytes=0%", 0),
            ("region:first=20%", 1),
            ("efficiency:load_balance=5%", 1),
        ]:
            (result,) = self.answer("diff", base, slow, "--fail-above", gate, status=status)[
                "gates"
            ]
            self.assertEqual(result["verdict"], ["within_threshold", "regression"][status])
        self.weft("diff", "--fail-above", "region:first=20%", slow, base)
        self.weft("diff", base, slow, "--fail-above", "calls=0%", "--fail-above", "5%", status=1)
        for gate, cause in ("region:none=1%", "has no region:none"), ("time=1%", "is not one of"):
            self.assertIn(
                cause, self.weft("diff", base, slow, "--fail-above", gate, status=2).stderr
            )

    def test_noise_that_may_hide_a_regression_does_not_pass(self):
        report = self.answer("report", self.record(2, "late_sender"))
        for time in 800, 1000, 1200, 1100, 1800, 2500:
            saved = {**report, "elapsed_ns": time * 1_000_000}
            (self.folder / f"{time}").write_text(json.dumps(saved))
        command = "diff --base 800 1000 1200 --new 1100 1800 2500 --fail-above 5%".split()
        result = self.weft(*command, status=2)
        self.assertRegex(result.stdout, r"\(80%\), which is inconclusive.*about 5 runs of each")
        self.weft(*command, "--inconclusive", "fail", status=1)
        diff = self.answer(*command, "--inconclusive", "pass")
        self.assertEqual((diff["verdict"], diff["runs_needed"]), ("inconclusive", 5))

    @needs("LIBDW")
    def test_unrelated_programs_are_refused_unless_forced(self):
        self.record(2, "phases", 0, name="a")
        self.mpirun(2, self.program("scaling.c", "-O0"), "amdahl", WEFT_DIR="b")
        self.assertIn("share almost no code", self.weft("diff", "a", "b", status=2).stderr)
        self.assertIn("share almost no code", self.weft("scaling", "a", "b", status=1).stderr)
        diff = self.answer("diff", "a", "b", "--force")
        self.assertEqual((diff["causes"], diff["code"]), ([], []))
        paired = [site["name"] for site in diff["sites"] if 0 not in site["calls"].values()]
        self.assertEqual([name for name in paired if "scenarios.h" not in name], [])

    @unittest.skipIf(len(os.sched_getaffinity(0)) < 2, "needs two CPUs")
    def test_other_circumstances_are_told(self):
        first, second = sorted(os.sched_getaffinity(0))[:2]
        launch = self.launch(1, "phases", 0)
        for name, cpus in ("a", first), ("b", f"{first},{second}"):
            unbound = {"OMPI_MCA_hwloc_base_binding_policy": "none"}
            self.execute(*launch[:3], "taskset", "-c", cpus, *launch[3:], WEFT_DIR=name, **unbound)
        binding = {"base": "1 CPU a rank", "new": "2 CPUs a rank"}
        self.assertEqual(self.answer("diff", "a", "b")["differences"], {"binding": binding})
        report = self.answer("report", "a")
        report["by_rank"][0]["host"] = "elsewhere"
        report["run"]["command"] += " -x"
        report["messages"]["matched"] += 9
        (self.folder / "c").write_text(json.dumps({**report, "mpi": "Another MPI 1.0"}))
        text = self.weft("diff", "a", "c").stdout
        for words in "command line differs", "hosts differ: elsewhere", "Another MPI", "their work":
            self.assertIn(words, text)

    def test_trouble_is_status_2(self):
        base = self.record(2, "phases", 0, name="a")
        report = self.answer("report", base)
        for name, text, cause in [
            ("cut.json", json.dumps(report)[:500], "not the output of"),
            ("new.json", json.dumps({**report, "schema": 99}), "newer weft"),
            ("part.json", json.dumps({**report, "partial": True}), "a window"),
            ("odd.json", json.dumps({**report, "sites": []}), "do not fit"),
        ]:
            (self.folder / name).write_text(text)
            self.assertRegex(self.weft("diff", name, base, status=2).stderr, f"{name}.*{cause}")
        self.weft("diff", base, "nowhere", status=2)
        self.record(2, "crash", 1, status=None)
        self.assertIn(
            "incomplete",
            self.weft("diff", base, self.trace, "--fail-above", "90%", status=2).stderr,
        )
