"""A rank may drop its past before any call of any kind, and the answers stay right."""
import random
import re

from support.cuts import SCENARIOS, with_counted_calls
from support.planted import PlantedTest
from support.product import long_test, on_each_mpi

# How often these are called differs from run to run.
POLLS = "MPI_(Test.*|Iprobe|Improbe|Waitsome|Win_test|Request_get_status)"


class Cuts(PlantedTest):
    def answers(self, ranks, command, cuts):
        self.mpirun(ranks, *command, WEFT_KEEP="1MB", CUTS=" ".join(map(str, cuts)))
        self.weft("convert", "-l", self.trace, "--views", "mpi")
        report = self.answer("report", self.trace)
        verdict = self.answer("check", self.trace, status=None)
        totals = {
            name: (total["calls"], total["bytes"])
            for name, total in report["whole_run"]["functions"].items()
            if not re.fullmatch(POLLS, name)
        }
        return report, totals, {problem["kind"] for problem in verdict["problems"]}

    def assert_right_after_cuts(self, scenarios, tries):
        choices = random.Random(1)
        for ranks, source, scenario in scenarios:
            command = [with_counted_calls(self, source), *scenario.split()]
            whole, totals, problems = self.answers(ranks, command, [])
            calls = max(2, sum(calls for calls, _ in totals.values()) // ranks - 2)
            for _ in range(tries):
                cuts = [
                    choices.randrange(1, calls) * (rank == 0 or choices.random() < 0.7)
                    for rank in range(ranks)
                ]
                with self.subTest(scenario=scenario, cuts=cuts):
                    report, kept_totals, kept_problems = self.answers(ranks, command, cuts)
                    self.assertEqual(kept_totals, totals)
                    self.assertLessEqual(kept_problems, problems)
                    self.assertEqual(report["complete"], whole["complete"])

    def test_a_few_cuts(self):
        self.assert_right_after_cuts(self.sample(SCENARIOS[::3]), 2)

    @long_test
    @on_each_mpi
    def test_many_cuts(self):
        self.assert_right_after_cuts(SCENARIOS, 8)
