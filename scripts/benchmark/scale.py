"""Measures how time and memory grow with events and ranks, and how they fall with workers."""
import re
import resource
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from commands import HERE, Command, answer, compare, compiled, cost_of, output, trace, verdict

# Of halo_trace, with its facts.
EVENTS_A_STEP = 14.4


def synthetic(build: Path, name: str, ranks: int, events: int, hosts: int) -> str:
    shutil.rmtree(name, ignore_errors=True)
    output(build / "tests/halo_trace", name, ranks, round(events / EVENTS_A_STEP / ranks), hosts)
    return name


def commands_on(name: str) -> dict[str, Command]:
    commands: dict[str, Command] = {
        "convert": ["convert", name, "-o", "out"],
        "report": ["report", name],
        "diff": ["diff", name, name],
        "report --html": ["report", name, "--html", "out/page.html"],
        "inspect": ["inspect", name],
        "check": ["check", name],
        "replay": ["replay", name],
        "dump": ["dump", name],
    }
    for form in ["ovni", "otf2", "perfetto", "clog2", "dimemas", "csv", "sqlite"]:
        commands[f"export --to {form}"] = ["export", name, "--to", form, "-o", "out/export"]
    return {title: ["weft", *words] for title, words in commands.items()}


def show_growth(title: str, small: str, large: str, count: int = 99) -> None:
    print(f"\n{title:44} seconds   ratio  peak MiB")
    pairs = zip(commands_on(small).items(), commands_on(large).values())
    for (name, little), much in list(pairs)[:count]:
        before, after = cost_of(*little), cost_of(*much)
        print(
            f"  {name:34} {before.seconds:6.2f}, {after.seconds:6.2f}",
            f"{after.seconds / before.seconds:7.1f} {before.mib:5.0f}, {after.mib:.0f}",
        )


def measure_many_ranks(build: Path) -> None:
    """The fit of the clocks is kept from an earlier command, and not timed."""
    many = synthetic(build, "many", 4096, 15 * 10**6, 64)
    traces = {"4 ranks": synthetic(build, "few", 4, 15 * 10**6, 1), "4096 ranks on 64": many}
    output("weft", "inspect", many)
    for name in ["convert", "report", "report --html", "inspect"]:
        sides = {title: commands_on(folder)[name] for title, folder in traces.items()}
        few, cost = compare(f"{name} of 15M events", sides, 3).values()
        kib = (cost.mib - few.mib) * 1024 / 4096
        print(" ", verdict("1.5 times", cost.ratio <= 1.5))
        print(f"  {kib:.0f} KiB a rank;", verdict("48 KiB", kib <= 48))


def measure_most_ranks(build: Path) -> None:
    commands = commands_on(synthetic(build, "most", 65536, 60 * 10**6, 1024))
    output("weft", "inspect", "most")
    chosen = ["convert", "report", "report --html", "inspect", "check"]
    costs = compare("60M events of 65,536 ranks", {name: commands[name] for name in chosen}, 1)
    print(" ", verdict("4 GiB", max(cost.mib for cost in costs.values()) < 4096))


def show_hang(build: Path) -> None:
    output(build / "tests/halo_trace", "hung", 4096, 100, 64, 0, 17)
    print("\nA killed run of 4096 ranks")
    for name in ["inspect", "check"]:
        script = f"weft {name} hung; test $? -lt 2"
        seconds = min(cost_of("sh", "-c", script).seconds for _ in range(3))
        print(f"  {name} {seconds:.2f} s", verdict("2 s", seconds < 2))


def show_page(many: str) -> None:
    output("weft", "report", many, "--html", "page.html")
    size = Path("page.html").stat().st_size / 1e6
    use = "node", HERE / "../../tests/page/checks.js", "seconds", "chromium", "page.html"
    seconds = statistics.median(float(output(*use)) for _ in range(5))
    print(f"\nThe page of 4096 ranks has {size:.1f} MB, and answers a key after {seconds:.2f} s")
    print(" ", verdict("10 MB and 2 s", size < 10 and seconds < 2))


def show_workers(many: str) -> None:
    print(f"\n{'The busiest of N workers':44} MiB read  peak MiB")
    for name in ["convert", "report"]:
        for workers in [1, 2, 4, 8]:
            worker = [sys.executable, HERE / "usage.py", *commands_on(many)[name], "--distributed"]
            said = subprocess.run(
                ["mpirun", "-n", str(workers), *map(str, worker)],
                check=True,
                capture_output=True,
                text=True,
            ).stderr
            rows = re.findall(r"usage: (\d+) bytes read, (\d+) bytes held", said)
            read, held = (max(int(row[column]) for row in rows) >> 20 for column in range(2))
            print(f"  {f'{name}, {workers}':42} {read:8} {held:9}")
            shutil.rmtree("out", ignore_errors=True)


def show_window() -> None:
    trace("halo", "mpirun", "-n", 2, compiled("mpicc", "halo.c"), 2_000_000)
    whole = answer("report", "halo")
    end = whole["begin_ns"] + whole["elapsed_ns"]
    window = ["--from", f"{end - whole['elapsed_ns'] // 100}ns"]
    for name in ["convert", "report"]:
        command = commands_on("halo")[name]
        compare(f"{name} of 4M messages", {"all": command, "the last 1%": command + window}, 1)


def measure(build: Path) -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    few = synthetic(build, "few", 4, 10**7, 1)
    show_growth("1M and 10M events, 4 ranks", synthetic(build, "other", 4, 10**6, 1), few)
    show_growth("10M and 100M events", few, synthetic(build, "other", 4, 10**8, 1), 3)
    many = synthetic(build, "many", 4096, 15 * 10**6, 64)
    show_growth("410 and 4096 ranks", synthetic(build, "other", 410, 15 * 10**5, 7), many)
    show_hang(build)
    show_page(many)
    show_workers(many)
    show_window()
