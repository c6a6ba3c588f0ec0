"""The tarball does the main job in a root that has only glibc 2.28, an MPI and the program."""
import json
import platform
import shutil
import unittest

from support.product import ROOT, ProductTest, not_sanitized, on_each_mpi, tool

WORK = ROOT / "build/tarball"
TARBALLS = sorted(WORK.glob("weft-*.tar.gz"))
TARGET = f"{platform.machine()}-conda-linux-gnu"
MPI = WORK / "mpich"
ENTER = f"""mount --rbind /dev root/dev; mount --rbind /proc root/proc
mount --bind {MPI} root{MPI}; exec unshare --root=root --wd=/job "$@"
"""


@not_sanitized
@unittest.skipUnless(TARBALLS, "needs the tarball, which scripts/tarball makes")
class Tarball(ProductTest):
    def unpack(self, folder):
        folder.mkdir(parents=True)
        self.execute("tar", "xf", TARBALLS[-1], "--strip-components=1", "-C", folder, traced=False)
        return folder / "bin/weft"

    def make_root(self):
        root = self.folder / "root"
        self.unpack(root / "opt/some place")
        for name in ["dev", "proc", "tmp", "job", "lib64", str(MPI)[1:]]:
            (root / name).mkdir(parents=True)
        for library in (WORK / "tools" / TARGET / "sysroot/lib64").glob("*.so.*"):
            if not library.name.startswith(("libgcc", "libstdc++")) and library.exists():
                shutil.copy(library, root / "lib64")
        build = [f"-I{MPI}/include", f"-L{MPI}/lib", f"-Wl,-rpath,{MPI}/lib", "-lmpi", "-lm"]
        compiler, source = WORK / f"tools/bin/{TARGET}-gcc", ROOT / "scripts/example/heat.c"
        self.execute(compiler, "-O2", "-g", source, *build, "-o", "root/job/heat", traced=False)

    def in_root(self, *command):
        enter = "unshare", "--map-root-user", "--mount", "sh", "-ec", ENTER, "sh"
        return self.execute(*enter, *command, traced=False, TMPDIR="/tmp").stdout

    def test_a_bare_root(self):
        self.make_root()
        weft, launch = "/opt/some place/bin/weft", [MPI / "bin/mpiexec", "-n", 2]
        self.assertIn("version 2.28", self.in_root("/lib64/libc.so.6"))
        self.in_root(weft, "run", "--", *launch, "./heat")
        report = json.loads(self.in_root(weft, "report", "weft-trace", "--json", "--html", "page"))
        self.assertEqual((report["complete"], report["ranks"]), (True, 2))
        self.assertEqual(report["code"][0]["function"], "diffuse")
        self.assertRegex(report["code"][0]["site"], r"^heat\.c:\d+$")
        self.assertIn("No error", self.in_root(weft, "check", "weft-trace"))
        matched = f"{report['messages']['matched']} messages matched"
        self.assertIn(matched, self.in_root(weft, "convert", "weft-trace"))
        for form in ["ovni", "otf2", "perfetto", "clog2", "dimemas", "csv", "sqlite", "folded"]:
            self.in_root(weft, "export", "weft-trace", "--to", form, "-o", form)
            out = self.folder / "root/job" / form
            sizes = [path.stat().st_size for path in [out, *out.rglob("*")] if path.is_file()]
            self.assertGreater(sum(sizes), 20, form)
        again = json.loads(self.in_root(weft, "report", "otf2", "--json"))
        self.assertEqual(again["messages"]["matched"], report["messages"]["matched"])

    @on_each_mpi
    def test_this_system_and_its_mpis(self):
        weft, launch = self.unpack(self.folder / "weft"), [tool(self.abi, "mpirun"), "-n", 2]
        self.execute(weft, "run", "--", *launch, self.program("requests.c"), "modes", traced=False)
        said = self.execute(*launch, weft, "convert", self.trace, "--distributed", traced=False)
        self.assertIn("13 messages matched", said.stdout)
