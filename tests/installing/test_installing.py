"""An installation does the main job wherever it is moved, and other tools find it."""
import json
import re
import shutil
import unittest
from pathlib import Path

from support.product import BUILD, ROOT, ProductTest, not_sanitized, tool

CONSUMER = """cmake_minimum_required(VERSION 3.21)
project(consumer C)
find_package(weft 0.1 REQUIRED)
add_executable(marks {source})
target_link_libraries(marks weft::header pthread)
"""
MODULES = Path("/usr/share/modules/init/bash")


@not_sanitized
class Installing(ProductTest):
    def plain(self, *command, **variables):
        return self.execute(*command, traced=False, **variables).stdout

    def install(self, name="moved"):
        self.plain("cmake", "--install", BUILD, "--prefix", "first")
        return shutil.move(self.folder / "first", self.folder / name)

    def assert_does_the_main_job(self, prefix):
        weft, mpirun = prefix / "bin/weft", [tool(self.abi, "mpirun"), "-n", 2]
        self.plain(weft, "run", "--", *mpirun, self.program("requests.c"), "modes")
        report = self.plain(*mpirun, weft, "report", self.trace, "--json", "--distributed")
        self.assertEqual(json.loads(report)["messages"]["matched"], 13)
        self.assertIn("13 messages matched", self.plain(weft, "convert", self.trace))

    def test_a_moved_prefix(self):
        self.assert_does_the_main_job(self.install("second place"))

    @unittest.skipUnless(shutil.which("dpkg-shlibdeps"), "needs dpkg-dev")
    def test_a_debian_package(self):
        self.plain(
            "cpack",
            "--config",
            BUILD / "CPackConfig.cmake",
            "-B",
            ".",
            "-D",
            "CPACK_DEBIAN_COMPRESSION_TYPE=zstd",
        )
        [package] = self.folder.glob("weft_*.deb")
        self.assertIn("libfmt", self.plain("dpkg-deb", "--field", package, "Depends"))
        self.plain("dpkg-deb", "--extract", package, "root")
        self.assert_does_the_main_job(self.folder / "root/usr")
        self.assert_does_the_main_job(shutil.move(self.folder / "root/usr", self.folder / "moved"))

    def test_cmake_and_pkg_config_find_the_header(self):
        prefix, source = self.install(), ROOT / "tests/programs/marks.c"
        (self.folder / "CMakeLists.txt").write_text(CONSUMER.format(source=source))
        self.plain("cmake", "-S", ".", "-B", "made", f"-DCMAKE_PREFIX_PATH={prefix}")
        self.plain("cmake", "--build", "made")
        self.plain(
            "sh",
            "-ec",
            f"""cc {source} -pthread $(pkg-config --cflags --libs weft) -o marks
            for program in made/marks ./marks; do
              LD_PRELOAD=$(pkg-config --variable=preload weft) $program values
            done""",
            PKG_CONFIG_PATH=prefix / "lib/pkgconfig",
        )
        self.assertEqual(len(list(self.trace.glob("*/*.stream"))), 2)

    def test_each_command_has_a_man_page_with_all_its_options(self):
        prefix = self.install()
        commands = re.findall(r"^  (\w+)  ", self.weft("--help").stdout, re.M)
        self.assertIn("doctor", commands)
        for command in commands:
            page = prefix / f"share/man/man1/weft-{command}.1"
            shown = self.execute(
                "man", "--warnings", "-l", page, traced=False, MANWIDTH=900, LC_ALL="C"
            )
            self.assertEqual(shown.stderr, "")
            for option in re.findall(r"--[a-z][\w-]+", self.weft(command, "--help").stdout):
                self.assertIn(option, shown.stdout)
            self.assertIn(f"weft\\-{command}", page.with_name("weft.1").read_text())

    def test_completion(self):
        prefix = self.install()
        for line, expected in [
            ("re", ["replay", "report"]),
            ("convert --di", ["--distributed"]),
            ("dump --me", ["--messages"]),
            ("export --to c", ["clog2", "csv"]),
            ("run --clock m", ["monotonic"]),
            ("run -- mpirun --c", []),
        ]:
            script = f""". {prefix}/share/bash-completion/completions/weft
                COMP_WORDS=({prefix}/bin/weft {line}) COMP_CWORD={len(line.split())}
                _weft; echo "${{COMPREPLY[@]}}" """
            self.assertEqual(sorted(self.plain("bash", "-c", script).split()), expected)

    @unittest.skipUnless(MODULES.exists(), "needs environment-modules")
    def test_the_module_file(self):
        prefix = self.install()
        script = f". {MODULES}; module use {prefix}/share/modulefiles; module load weft; which weft"
        self.assertEqual(self.plain("bash", "-c", script), f"{prefix}/bin/weft\n")
