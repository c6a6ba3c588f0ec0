"""Makes the fuzzer's first inputs from real runs; parsers.cpp describes their form.

usage: python3 -m fuzz.seeds FOLDER
"""
import itertools
import struct
import sys
from pathlib import Path

from manual.format_reader import read_events
from support import streams
from support.cuts import with_counted_calls
from support.product import INCLUDE, LIBRARY, ROOT, ProductTest
from support.programs import compiled

COMMANDS = 26
SETTINGS = [
    (b"k", b"rank hostname offset_median offset_mean offset_std\n0 alpha 5 5.0 0.1\n"),
    (b"m", b'# a machine\nlatency = 2us\nbandwidth = "10GB/s"\ncpu_ratio = solve=2\n'),
    (b"m", b"contention = on\nranks-per-node = 4\neager-limit = 64KiB\n"),
    (b"z", b"1000 0\n0 0 0 0\n-250 1.5e-06 4000 12\n"),
    *((b"q", text) for text in [b"2.5ms", b"0-3,8", b"5%", b"100Gbit/s"]),
    *(
        (b"q", name)
        for name in [b"_ZN6SolverIdE4stepESt6vectorIiSaIiEE.cold", b"__physics_MOD_rad"]
    ),
    (b"q", bytes.fromhex("488d3d39000000 31f6 bf00104000 e800000000")),
]


def as_events(stream):
    chunks = streams.chunks_of(stream)
    words = b"".join(c.body for c in chunks if c.kind == streams.ATTRIBUTES).split(b"\0")
    text = b"".join(b"%s=%s\n" % pair for pair in zip(words[::2], words[1::2])) + b"\n"
    last, types = None, 0
    for clock, code, payload in itertools.islice(read_events(stream), 400):
        types += code == "nTn"
        if len(payload) < 255 and (code != "nTn" or types % 8 == 1):
            text += struct.pack("<I", min(abs(clock - (last or clock)), 5000))
            text += code.encode() + bytes([len(payload)]) + payload
        last = clock
    return text


def shortened(segment):
    """Without the frames that the filling has made."""
    data, at, kept = segment.read_bytes(), 40, b""
    while at < len(data):
        size = 32 + struct.unpack_from("<I", data, at + 4)[0]
        kept += data[at : at + size] * (size < 20000)
        at += size
    return data[:40] + kept


def as_pack(packed):
    table = -16 - struct.unpack("<Q", packed[-16:-8])[0]
    return packed[8:table] + b"\0" + packed[table:-16]


def otf2_files(archive):
    names = ["traces.otf2", "traces.def"]
    names += [f"traces/{location}.{kind}" for location in range(4) for kind in ["evt", "def"]]
    return [
        (b"x", bytes([number]) + (archive / name).read_bytes())
        for number, name in enumerate(names)
        if (archive / name).exists()
    ]


class Seeds(ProductTest):
    count = itertools.count()

    def save(self, parser, *files):
        folder = Path(sys.argv[1], parser)
        folder.mkdir(parents=True, exist_ok=True)
        text = b"".join(b"\n--8<--" + kind + content for kind, content in files)
        for number in itertools.islice(self.count, 7):
            (folder / f"seed-{number}").write_bytes(bytes([3 * number % COMMANDS]) + text)

    def save_all_forms(self, name):
        found = streams.streams_of(self.trace)
        self.save("events", *((b"e", as_events(stream)) for stream in found))
        self.save("streams", *((b"a", stream.read_bytes()) for stream in found))
        self.save("texts", *[(b"s", self.weft("report", self.trace, "--json").stdout.encode())] * 2)
        out = self.folder / name
        self.weft("export", self.trace, "--to", "ovni", "-o", out)
        self.weft("pack", self.trace, "-o", out / "pack")
        self.save("pack", (b"w", as_pack((out / "pack").read_bytes())))
        pairs = [(file, file.with_suffix(".obs")) for file in out.rglob("stream.json")]
        files = [(kind, f.read_bytes()) for pair in pairs for kind, f in zip([b"j", b"o"], pair)]
        self.save("ovni", *files)
        if "MPI" not in self.weft("dump", self.trace).stdout:
            return
        self.weft("convert", self.trace, "--views", "mpi")
        parts = [(b"p", "prv"), (b"f", "pcf"), (b"r", "row")]
        self.save("paraver", *((k, (self.trace / f"mpi.{e}").read_bytes()) for k, e in parts))
        self.weft("export", self.trace, "--to", "otf2", "-o", out / "otf2")
        self.save("otf2", *otf2_files(out / "otf2"))
        self.weft("export", self.trace, "--to", "clog2", "-o", out / "log")
        self.save("clog2", (b"c", (out / "log").read_bytes().rstrip(b"\0") + bytes(32)))

    def save_checkpoints(self, ranks, source, scenario, cut):
        program = with_counted_calls(self, source)
        self.mpirun(ranks, program, scenario, WEFT_KEEP="1MB", CUTS=f"{cut} " * ranks)
        files = []
        for stream in streams.streams_of(self.trace):
            last = streams.segments_of(stream)[-1]
            files += [(b"a", stream.read_bytes()), (b"g", shortened(last))]
        self.save("streams", *files)

    def make(self):
        self.save_checkpoints(2, "requests.c", "restarts", 9)
        self.save_checkpoints(2, "requests.c", "completions", 12)
        self.save_checkpoints(3, "transfers.c", "windows", 14)
        self.mpirun(1, self.program("process.c"), "polls", 200000)
        [stream] = streams.streams_of(self.trace)
        checkpoints = stream.with_suffix(".checkpoints").read_bytes()
        self.save("streams", (b"a", stream.read_bytes()[:20000]), (b"h", checkpoints))
        runs = [(2, ["requests.c"], name) for name in ["modes", "probes", "segment", "unmatched"]]
        runs += [(3, ["transfers.c"], name) for name in ["collectives", "windows", "datatypes"]]
        runs += [(4, ["communicators.c"], "topologies"), (2, ["regions.c", INCLUDE], "1")]
        runs += [(1, ["ovni_runtime.c", INCLUDE, f"-L{LIBRARY.parent}", "-ltrace"], "ovni")]
        runs += [(1, ["marks.c", INCLUDE], "tasks")]
        for ranks, program, scenario in runs:
            self.mpirun(ranks, self.program(*program), scenario, WEFT_CLOCK="monotonic")
            self.save_all_forms(scenario)
        self.execute(compiled("gcc", "score_p.c", "-lotf2"), "archive", traced=False)
        self.save("otf2", *otf2_files(self.folder / "archive"))
        killed = ROOT / "tests/emulator/format_1/run-002/rank1.thread0.stream"
        buffer = killed.with_suffix(".buffer")
        self.save("streams", (b"a", killed.read_bytes()), (b"b", buffer.read_bytes()))
        for setting in SETTINGS:
            self.save("texts", setting)
        for program in [self.program("process.c"), self.program("requests.c")]:
            tables = self.folder / "tables"
            sections = ["-j.eh_frame_hdr", "-j.eh_frame"]
            self.execute("objcopy", "-Obinary", *sections, program, tables, traced=False)
            self.save("unwind", (b"u", tables.read_bytes()))


if __name__ == "__main__":
    seeds = Seeds()
    seeds.setUp()
    seeds.make()
    seeds.doCleanups()
