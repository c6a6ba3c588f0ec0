"""What libtrace.so exports and links, and the table of functions."""
import json
import re
import subprocess
import unittest

from support.build import exports
from support.product import LIBRARY, MPIS, ROOT, SHARED, has, needs_shared, not_sanitized

TABLE = [
    row.replace('"', "").split(", ")
    for row in re.findall(
        r"^WEFT_MPI_FUNCTION\((.*)\)$", (ROOT / "tracer/events/mpi_functions.def").read_text(), re.M
    )
]


def c_functions(library):
    """Names in capitals alone are Fortran's callbacks and helpers."""
    return {
        name.split("@")[0]
        for name, kind in exports(library).items()
        if kind in "TWi" and re.fullmatch(r"MPIX?_[A-Z].*", name) and not name.isupper()
    }


class Symbols(unittest.TestCase):
    def test_the_wrapped_functions_are_those_of_the_table_and_all_that_the_mpis_export(self):
        exported = set().union(*(c_functions(mpi["library"]) for mpi in MPIS.values()))
        self.assertGreater(len(exported), 400)
        self.assertEqual(c_functions(LIBRARY), {row[1] for row in TABLE} - {"MPI_Unlisted"})
        self.assertEqual(exported - {row[1] for row in TABLE}, set())

    def test_no_helper_symbol_is_exported(self):
        others = {
            name for name in exports(LIBRARY) if not re.match(r"MPIX?_|mpix?_|weft_|ovni_", name)
        }
        hooks = (ROOT / "pmpi_wrappers/file_hooks.def").read_text()
        self.assertEqual(
            others - set(re.findall(r"^WEFT_\w+\((\w+)", hooks, re.M)),
            {
                "__asan_default_options",
                "__longjmp_chk",
                "_longjmp",
                "dlclose",
                "dlopen",
                "longjmp",
                "siglongjmp",
                *["ompt_start_tool"] * has("OMPT"),
                "pthread_create",
                "pthread_setaffinity_np",
                "sched_setaffinity",
                "sched_yield",
                *"sigaction signal bsd_signal sysv_signal __sysv_signal sigset".split(),
                *"raise sigaltstack sigprocmask pthread_sigmask".split(),
            },
        )

    @not_sanitized
    def test_no_library_is_forced_on_the_program(self):
        dynamic = subprocess.run(
            ["readelf", "-d", LIBRARY], check=True, capture_output=True, text=True
        ).stdout
        needed = set(re.findall(r"Shared library: \[(?:lib)?([a-z_+]+)", dynamic))
        self.assertLessEqual(needed, {"c", "gcc_s", "ld", "m", "dl", "pthread"})

    def test_ids_count_up_and_all_fourteen_families_have_members(self):
        self.assertEqual([int(row[0]) for row in TABLE], list(range(1, len(TABLE) + 1)))
        self.assertEqual(len({row[4] for row in TABLE}), 14)

    @needs_shared
    def test_ovnis_functions_keep_their_codes_and_values(self):
        model = json.loads((SHARED / "ovni/models.json").read_text())["mpi"]
        self.assertEqual(
            {row[0]: row[1] for row in TABLE[:49]}, model["channels"]["function"]["values"]
        )
        ours = {
            row[column]: {"action": action, "channel": "function", "value": int(row[0])}
            for row in TABLE[:49]
            for column, action in [(2, "push"), (3, "pop")]
        }
        self.assertEqual(ours, model["events"])
