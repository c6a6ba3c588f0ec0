"""A packed trace gives the answers of its folder, without the binaries."""
import json
import shutil

from support.planted import PlantedTest
from support.product import ROOT


class Pack(PlantedTest):
    def answers(self, trace):
        answers = [self.answer(command, trace) for command in ("report", "inspect", "replay")]
        self.weft("convert", trace, "-o", "views", "--views", "mpi")
        views = [(self.folder / f"views/mpi.{end}").read_text() for end in ("prv", "pcf")]
        views[0] = views[0].split("\n", 1)[1]  # The header has the date of writing.
        return [{**answer, "trace": ""} for answer in answers], views

    def test_every_answer_is_the_same(self):
        program = shutil.copy(self.program("physics.c", "-O2"), self.folder)
        self.mpirun(2, program, 5)
        right = self.answers(self.trace)
        self.weft("pack", self.trace, "-o", "run.weft")
        shutil.rmtree(self.trace)
        (self.folder / "physics").unlink()
        self.assertEqual(self.answers("run.weft"), right)
        self.weft("pack", "run.weft", "-o", "again.weft")
        self.assertEqual(self.answers("again.weft"), right)
        self.assertEqual(self.answer("diff", "run.weft", "again.weft")["change"], 0)
        self.assertEqual(self.answer("runs", "run.weft")["runs"][0]["ranks"], 2)
        self.assertEqual(self.answer("report", "run.weft", "-j", 2)["code"], right[0][0]["code"])

    def test_a_killed_run_keeps_its_buffers_and_stays_incomplete(self):
        killed = ROOT / "tests/emulator/format_1/run-002"
        self.weft("pack", killed, "-o", "run.weft")
        self.assertEqual(self.weft("dump", "run.weft").stdout, self.weft("dump", killed).stdout)
        snapshot = self.answer("inspect", "run.weft")
        self.assertEqual((snapshot["deadlock"], snapshot["complete"]), ([0, 1], False))

    def test_damage_is_named_and_no_other_file_is_replaced(self):
        run, packed = ROOT / "tests/emulator/format_1/run-001", self.folder / "run.weft"
        packed.write_text("notes")
        self.assertIn("no packed trace", self.weft("pack", run, "-o", packed, status=1).stderr)
        self.assertEqual(packed.read_text(), "notes")
        packed.unlink()
        self.weft("pack", run, "-o", packed)
        whole = packed.read_bytes()
        packed.write_bytes(whole[:-9])
        self.assertIn("run.weft is cut", self.weft("report", packed, status=1).stderr)
        packed.write_bytes(whole[:1500] + bytes([whole[1500] ^ 1]) + whole[1501:])
        result = self.weft("report", packed, "--json")
        self.assertIn("run.weft/rank0.thread0.stream", result.stderr)
        self.assertFalse(json.loads(result.stdout)["complete"])
