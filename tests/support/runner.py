"""Runs tests as `python -m unittest -v` does, with each one's time and a line for each skip.

scripts/skipped.py collects those lines.
"""
import time
import unittest


class Result(unittest.TextTestResult):
    def startTest(self, test):
        self.started = time.monotonic()
        super().startTest(test)

    def stopTest(self, test):
        super().stopTest(test)
        self.stream.writeln(f"  took {time.monotonic() - self.started:.1f} s")

    def printErrors(self):
        super().printErrors()
        for test, reason in self.skipped:
            self.stream.writeln(f"SKIPPED\t{test.id()}\t{reason}")


class Runner(unittest.TextTestRunner):
    resultclass = Result


if __name__ == "__main__":
    unittest.main(module=None, testRunner=Runner, verbosity=2)
