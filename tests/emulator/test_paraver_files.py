"""A .prv is read as Extrae and Paraver's cutter write it."""
import json
import re

from support.planted import PlantedTest
from support.product import require_library

INIT, FINALIZE, BARRIER, WAIT = "50000003:31", "50000003:32", "50000002:8", "50000001:5"


def call(task, function, entry, exit, more="", application=1):
    start = f"2:1:{application}:{task}:1"
    return [f"{start}:{entry}:{function}{more}", f"{start}:{exit}:{function.split(':')[0]}:0"]


def whole_run(task, *calls, application=1):
    return [
        *call(task, INIT, 0, 100, application=application),
        *calls,
        *call(task, FINALIZE, 900, 1000, application=application),
    ]


class ParaverFiles(PlantedTest):
    def report_on(self, applications, records, end="\n"):
        header = f"#Paraver (01/01/2026 at 00:00):1000_ns:1(4):{applications}"
        (self.folder / "run.prv").write_bytes(end.join([header, *records, ""]).encode())
        result = self.weft("report", "run.prv", "--json")
        self.warnings = result.stderr
        return json.loads(result.stdout)

    def test_a_piece_of_a_run_is_whole_and_its_edges_cut_calls(self):
        records = ["1:1:1:1:1:0:1000:1", "1:1:1:2:1:0:1000:1"]
        records += call(1, WAIT, 0, 200)[1:] + call(2, WAIT, 900, 0)[:1]
        records += call(1, BARRIER, 400, 700) + call(2, BARRIER, 600, 700)
        records.sort(key=lambda record: int(record.split(":")[5]))
        for end in "\n", "\r\n", "\r":
            report = self.report_on("1:2(1:1,1:1),0", records, end)
            self.assertEqual((report["complete"], report["elapsed_ns"]), (True, 1000))
            self.assertEqual([rank["running_ns"] for rank in report["by_rank"]], [500, 800])
        self.assertFalse(self.report_on("1:3(1:1,1:1,1:1),0", records)["complete"])

    def test_a_start_without_an_end_is_a_killed_run_unless_the_cutter_made_it(self):
        records = ["1:1:1:1:1:0:1000:1", *call(1, INIT, 0, 100)]
        self.assertFalse(self.report_on("1:1(1:1),0", records)["complete"])
        note = "#20260101000000:CUTTER:ORIGINAL:whole.prv:0:0:1000"
        self.assertTrue(self.report_on("1:1(1:1),0", [note, *records])["complete"])
        self.assertFalse(self.report_on("1:1(1:1),0", [note, *records[1:]])["complete"])
        records[1:] = ["2:1:1:1:1:0:40000001:1", *call(1, BARRIER, 0, 100)]
        self.assertFalse(self.report_on("1:1(1:1),0", records)["complete"])

    def test_applications_are_parted_by_a_comma_or_a_colon(self):
        records = [
            record
            for application in (1, 2)
            for task in (1, 2)
            for record in whole_run(task, application=application)
        ]
        for between in ",", ":", ",0:":
            report = self.report_on(f"2:2(1:1,1:1){between}2(1:1,1:1),0", records)
            self.assertEqual((report["ranks"], report["complete"]), (4, True))

    def test_what_is_not_mpi_is_left_out_and_counted(self):
        others = ["2:1:1:1:1:500:1000:7:1001:9", "4:1:2:1:1:500:600:1:0:0:0:0"]
        report = self.report_on("2:1(1:1),1(1:1),0", whole_run(1, *others, application=2))
        self.assertEqual((report["ranks"], report["complete"]), (1, True))
        self.assertRegex(
            self.warnings, "without MPI calls: 1; .*events.*: 2; records of type 4: 1"
        )

    def test_unresolved_callers_are_no_sites(self):
        (self.folder / "run.pcf").write_text(
            "EVENT_TYPE\n0 70000001 Caller\n0 80000001 Line\nVALUES\n1 Unresolved\n"
        )
        barrier = call(1, BARRIER, 400, 500, ":70000001:1:80000001:1")
        report = self.report_on("1:1(1:1),0", whole_run(1, *barrier))
        self.assertEqual({site["site"] for site in report["sites"]}, {"unknown"})

    def test_a_comment_in_the_labels_drops_none(self):
        (self.folder / "run.pcf").write_text(
            "EVENT_TYPE\n# mine\n0 60000019 User function\nVALUES\n 1 a\n # of rank 0\n2 b\n"
        )
        regions = [f"2:1:1:1:1:{200 + i}:60000019:{value}" for i, value in enumerate([1, 0, 2, 0])]
        report = self.report_on("1:1(1:1),0", whole_run(1, *regions))
        self.assertEqual(list(report["regions"]), ["a", "b"])

    def test_a_flow_in_perfetto_never_ends_before_it_starts(self):
        require_library("PROTOZERO")
        send, receive = call(1, "50000001:1", 500, 600), call(2, "50000001:2", 200, 300)
        arrow = "3:1:1:1:1:500:500:1:1:2:1:200:300:8:0"
        records = [*whole_run(1, send[0], arrow, send[1]), *whole_run(2, *receive)]
        self.report_on("1:2(1:1,1:1),0", sorted(records, key=lambda line: int(line.split(":")[5])))
        result = self.weft("export", "run.prv", "--to", "perfetto", "-o", "out")
        self.assertIn("arrive before they are sent", result.stderr)
        text = self.decoded("out")
        ends = re.findall(r"(?s)\n  8: (\d+)\n  11 {(?:(?!\n}).)*\n    (4[78]):", text)
        self.assertEqual(ends, [("500", "47"), ("500", "48")])

    def test_a_call_inside_another_counts_for_itself(self):
        for name, *pairs in [
            ("MPI_Send", "300:50000001:1", "400:50000001:0"),
            ("MPI_Send", "300:50000001:1", f"400:{WAIT}"),
            ("MPI_Barrier", f"300:{BARRIER}", f"400:50000002:0:{WAIT}"),
        ]:
            calls = call(1, WAIT, 200, 800)
            calls[1:1] = [f"2:1:1:1:1:{pair}" for pair in pairs]
            functions = self.report_on("1:1(1:1),0", whole_run(1, *calls))["functions"]
            for function, time in ("MPI_Wait", 500), (name, 100):
                usage = functions[function]
                self.assertEqual((usage["calls"], usage["time_ns"]), (1, time))

    def test_a_call_whose_end_is_lost_ends_with_the_next(self):
        calls = [call(1, WAIT, 200, 0)[0], *call(1, BARRIER, 300, 400)]
        report = self.report_on("1:1(1:1),0", whole_run(1, *calls))
        self.assertEqual(report["by_rank"][0]["running_ns"], 600)
