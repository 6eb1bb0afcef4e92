"""Measures veri, Inspect and promptfoo on one dataset against one loopback model. See README.md."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
AT_ONCE = 64
INSPECT_TASK = """
from inspect_ai import Task, task
from inspect_ai.dataset import csv_dataset
from inspect_ai.scorer import exact

@task
def rows():
    return Task(dataset=csv_dataset("rows.csv"), scorer=exact())
"""


@dataclass
class Cost:
    wall: float
    cpu: float
    mebibytes: float


@dataclass
class Tool:
    name: str
    program: str
    # Writes the task into a folder, and returns the arguments that run it.
    prepare: Callable[[Path], list[str]]


def veri(folder: Path) -> list[str]:
    (folder / "task.toml").write_text('kind = "prompt"\ndataset = "rows.csv"\nscorer = "exact"\n')
    return f"experiment task.toml --using openai/bench --trials 1 --concurrency {AT_ONCE}".split()


def inspect(folder: Path) -> list[str]:
    (folder / "task.py").write_text(INSPECT_TASK)
    flags = f"--model openai-api/bench/bench --max-connections {AT_ONCE} --display none"
    return ["eval", "task.py", *flags.split()]


def promptfoo(folder: Path) -> list[str]:
    config = {
        "prompts": ["{{input}}"],
        "providers": ["openai:chat:bench"],
        "defaultTest": {"assert": [{"type": "equals", "value": "{{target}}"}]},
        "tests": "file://rows.csv",
    }
    (folder / "config.json").write_text(json.dumps(config))
    return f"eval -c config.json -j {AT_ONCE} --no-cache --no-table --no-progress-bar".split()


class Bench:
    def __init__(self, url: str, scratch: Path) -> None:
        self.url, self.scratch = url, scratch

    def calls(self) -> int:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url) as reply:
            return int(reply.read())

    def execute(self, command: list[str], folder: Path, calls: int) -> Cost:
        """Each tool keeps its home between measurements, so that its own caches are warm."""
        home = self.scratch / Path(command[0]).name
        home.mkdir(exist_ok=True)
        environment = {"PATH": os.environ["PATH"], "HOME": str(home)}
        environment |= {f"PROMPTFOO_DISABLE_{it}": "1" for it in ("TELEMETRY", "UPDATE")}
        for provider in ("OPENAI", "BENCH"):
            environment |= {f"{provider}_BASE_URL": self.url, f"{provider}_API_KEY": "dummy"}
        before, log, peak = self.calls(), folder / "output", folder / "peak"
        with log.open("w") as output:
            # A child's own figure for its memory would start from that of this interpreter.
            timed = ["time", "-f", "%M", "-o", str(peak), *command]
            start = time.perf_counter()
            child = subprocess.Popen(
                timed, cwd=folder, env=environment, stdout=output, stderr=output
            )
            _, status, used = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
        if status != 0 or self.calls() - before != calls:
            sys.exit(
                f"{command[0]} made {self.calls() - before} of {calls} calls:\n{log.read_text()}"
            )
        return Cost(wall, used.ru_utime + used.ru_stime, int(peak.read_text()) / 1024)

    def measure(self, tool: Tool, rows: int) -> Cost:
        with tempfile.TemporaryDirectory(dir=self.scratch) as name:
            folder = Path(name)
            lines = (f"q{row},a{row}\n" for row in range(rows))
            (folder / "rows.csv").write_text("input,target\n" + "".join(lines))
            return self.execute([tool.program, *tool.prepare(folder)], folder, rows)

    def conversation(self, program: str) -> str:
        folder, image = self.scratch / "conversation", HERE / "../../examples/pages/shop.png"
        folder.mkdir()
        flags = ["--using", "openai/looker-50", "--gate", "off"]
        self.execute([program, "run", str(image.resolve()), *flags], folder, 50)
        sent = (folder / "out/source.png").read_bytes()
        files = [it.read_bytes() for it in (folder / ".veri").rglob("*") if it.is_file()]
        return (
            f"An image of {len(sent) / 1e3:.0f} kB in a 50-turn conversation: {files.count(sent)} "
            f"copy, in a store of {sum(map(len, files)) / 1e3:.0f} kB."
        )


def report(bench: Bench, tools: list[Tool], rows: int, repeats: int, sizes: list[int]) -> None:
    print(
        f"| tool | start-up | its CPU | CPU a sample | memory at {rows:,} |\n" + "| --- " * 5 + "|"
    )
    for tool in tools:
        bench.measure(tool, 1)
    # In turns, so that a busy minute on the machine falls on all of them.
    starts = [[bench.measure(tool, 1) for tool in tools] for _ in range(repeats)]
    for index, tool in enumerate(tools):
        wall = statistics.median(turn[index].wall for turn in starts)
        cpu = statistics.median(turn[index].cpu for turn in starts)
        many = bench.measure(tool, rows)
        each = (many.cpu - cpu) / (rows - 1)
        figures = f"{wall * 1e3:.0f} ms | {cpu * 1e3:.0f} ms | {each * 1e3:.2f} ms"
        print(f"| {tool.name} | {figures} | {many.mebibytes:.0f} MiB |", flush=True)
    print("\n| veri's samples | time | CPU a sample | memory |\n" + "| --- " * 4 + "|")
    for size in sizes:
        cost = bench.measure(tools[0], size)
        figures = f"{cost.wall:.2f} s | {cost.cpu / size * 1e3:.3f} ms | {cost.mebibytes:.0f} MiB"
        print(f"| {size:,} | {figures} |", flush=True)
    print("\n" + bench.conversation(tools[0].program))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("veri", help="a release build")
    parser.add_argument("--inspect", help="Inspect's program")
    parser.add_argument("--promptfoo", help="promptfoo's program")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5, help="of the start-up")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--confined", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("this needs GNU time: sudo apt install time")
    if not given.confined:
        jail = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
        os.execvp("bwrap", [*jail, sys.executable, *sys.argv, "--confined"])
    named = [("veri", given.veri, veri), ("Inspect", given.inspect, inspect)]
    named += [("promptfoo", given.promptfoo, promptfoo)]
    tools = [Tool(name, os.path.abspath(path), prepare) for name, path, prepare in named if path]
    with (
        subprocess.Popen([sys.executable, HERE / "model.py"], stdout=subprocess.PIPE) as model,
        tempfile.TemporaryDirectory() as scratch,
    ):
        assert model.stdout
        try:
            url = f"http://127.0.0.1:{int(model.stdout.readline())}/v1"
            report(Bench(url, Path(scratch)), tools, given.rows, given.repeats, given.sizes)
        finally:
            model.kill()


if __name__ == "__main__":
    main()
