"""The manual's answers that hold no measurement are what the product prints."""
import re
import shlex

from support.product import ROOT, WEFT, ProductTest, needs, not_sanitized, tool

HEAT = (ROOT / "scripts/example/heat.c").read_text()


@needs("LIBDW")
@not_sanitized
class ShownAnswers(ProductTest):
    def record(self, right, wrong, *options, status=0):
        (self.folder / "heat.c").write_text(HEAT.replace(right, wrong))
        self.execute(tool(self.abi, "mpicc"), "-O2", "-g", "heat.c", "-o", "heat", traced=False)
        launch = tool(self.abi, "mpirun"), "-n", 2, "./heat"
        self.execute(WEFT, "run", *options, "--", *launch, traced=False, status=status)

    def assert_shown(self, page, status=0):
        text = (ROOT / "docs" / page).read_text()
        command, shown = re.search(r"```console\n\$ weft (.*?)\n(.*?)\.\.\.\n", text, re.S).groups()
        printed = self.weft(*shlex.split(command), status=status).stdout
        self.assertEqual(printed.split()[:len(shown.split())], shown.split())

    def test_inspect(self):
        right, wrong = "right, 0, MPI_COMM_WORLD);", "right, 1, MPI_COMM_WORLD);"
        self.record(right, wrong, "--hang-after", "500ms", status=122)
        self.assert_shown("inspect.md")

    def test_check(self):
        self.record("MPI_Send(&old[1], 1, MPI_DOUBLE", "MPI_Send(&old[1], 2, MPI_FLOAT")
        self.assert_shown("check.md", status=1)
