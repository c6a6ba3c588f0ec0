"""Call sites resolve to functions, files and lines, or say why not."""
import shutil

from support.mpi_view import MessageTest
from support.product import ROOT, needs, on_each_mpi, require, tool

SOURCE = (ROOT / "tests/programs/frames.c").read_text().splitlines()
LINES = [
    f"frames.c:{n}"
    for mark in ("first", "second", "third")
    for n, line in enumerate(SOURCE, 1)
    if f"/* {mark} */" in line
]


class Sites(MessageTest):
    def callers(self, *kinds):
        """Without those of MPI_Init and MPI_Finalize."""
        return [name.split()[0] for name in self.mpi_view().values(0, *kinds)][1:-1]

    @needs("LIBDW")
    @on_each_mpi
    def test_programs_and_plugins_that_share_an_address_resolve(self):
        plugins = [
            self.program("frames.c", "-shared", "-fPIC", f"-DINNER=in_{name}") for name in "ab"
        ]
        for flag in ("-pie", "-no-pie"):
            self.mpirun(1, self.program("frames.c", flag), *plugins)
            self.convert()
            self.assertEqual(self.callers(70000001), ["inner", "in_a", "in_b"])
            self.assertEqual(self.callers(80000001), [LINES[0]] * 3)

    @needs("LIBDW")
    @on_each_mpi
    def test_deeper_stacks(self):
        self.mpirun(1, self.program("frames.c"), WEFT_STACK_DEPTH=3)
        self.convert()
        view = self.mpi_view()
        levels = [(level, 1 if level == 1 else 0) for level in (1, 2, 3)]  # main calls MPI_Init.
        self.assertEqual(
            [view.values(0, 70000000 + level)[at] for level, at in levels],
            ["inner", "outer", "main"],
        )
        self.assertEqual(
            [view.values(0, 80000000 + level)[at].split()[0] for level, at in levels], LINES
        )
        self.assertEqual(view.values(0, 80000004), [])

    def test_a_stripped_binary_gives_offsets(self):
        self.mpirun(1, self.program("frames.c", "-s"))
        self.convert()
        self.assertRegex(
            " ".join(self.callers(70000001) + self.callers(80000001)), r"^(frames\+0x\w+) \1$"
        )

    @needs("LIBDW")
    def test_a_rebuilt_or_removed_binary_is_noticed(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            program = shutil.copy(self.program("frames.c", flag), self.folder)
            self.mpirun(1, program, WEFT_BINARIES="none")
            self.convert()
            shutil.copy(self.program("frames.c", flag, "-DINNER=renamed", "-O0"), self.folder)
            self.assertIn("frames has been rebuilt", self.weft("convert", self.trace).stderr)
            self.assertRegex(self.callers(80000001)[0], r"^frames\+0x")
        (self.folder / "frames").unlink()
        self.assertIn("frames cannot be read", self.weft("convert", self.trace).stderr)

    @needs("LIBDW")
    def test_names_outlive_a_rebuild_and_each_build_is_kept_once(self):
        for flag in ("-Wl,--build-id", "-Wl,--build-id=none"):
            self.setUp()
            program = shutil.copy(self.program("frames.c", flag), self.folder)
            for _ in range(2):
                self.mpirun(2, program)
            shutil.copy(self.program("frames.c", flag, "-DINNER=renamed", "-O0"), self.folder)
            self.convert()
            self.assertEqual(self.callers(70000001) + self.callers(80000001), ["inner", LINES[0]])
            self.assertEqual(len(list(self.trace.glob("binaries/*"))), 1)

    @needs("LIBDW")
    def test_inlined_frames_are_found_in_split_debug_information_too(self):
        source = ROOT / "tests/programs/frames.c"
        for flag in "-gdwarf-4", "-gdwarf-5", "-gsplit-dwarf":
            flags = "-O2", "-g", flag, "-w", "-Dnoinline=always_inline"
            self.execute(tool(self.abi, "mpicc"), *flags, source, "-o", "inlined", traced=False)
            self.mpirun(1, "./inlined")
            sites = self.answer("report", self.trace)["sites"]
            [path] = [site["call_path"] for site in sites if site["function"] == "MPI_Barrier"]
            self.assertEqual(
                [(frame["function"], frame["site"]) for frame in path],
                list(zip(["inner", "outer", "main"], LINES)),
            )

    @needs("LIBDW")
    def test_a_separate_debug_file_is_used_or_else_asked_for(self):
        require("objcopy")
        program = shutil.copy(self.program("frames.c"), self.folder)
        for words in (
            ["--only-keep-debug", program, "frames.debug"],
            ["--strip-all", "--add-gnu-debuglink=frames.debug", program],
        ):
            self.execute("objcopy", *words, traced=False)
        self.mpirun(1, program)
        self.convert()
        self.assertEqual(self.callers(70000001) + self.callers(80000001), ["inner", LINES[0]])
        (self.folder / "frames.debug").unlink()
        report = self.answer("report", self.trace)
        self.assertRegex(report["findings"][-1]["text"], "^frames has no line numbers.* -g")
