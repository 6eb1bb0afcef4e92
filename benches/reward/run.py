"""What a warm reward costs: CPU for a page and for a sample of code, and memory over many samples.

It needs Linux, since it reads the CPU time and memory of whole process trees from /proc.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import veriharness

EXAMPLES = Path(__file__).parents[2] / "examples/pages"
# The completions of one prompt in a step of GRPO.
GROUP = 8
CHECKS = {"pytest": "python -m pytest -q", "unittest": "python -m unittest"}
TESTS = """import unittest
from solution import count_primes

class Primes(unittest.TestCase):
    def test_none(self):
        self.assertEqual(count_primes(2), 0)

    def test_few(self):
        self.assertEqual(count_primes(30), 10)

    def test_many(self):
        self.assertEqual(count_primes({limit}), {count})
"""
SOLUTION = """def count_primes(limit):
    count = {start}
    for number in range(2, limit):
        if all(number % divisor for divisor in range(2, int(number**0.5) + 1)):
            count += 1
    return count
# {mark}
"""
SIZES = {"light": (1000, 168), "heavy": (300_000, 25_997)}


def tree() -> dict[int, list[str]]:
    """This process and its descendants, each with the fields of its `stat` after the name."""
    everything = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            everything[int(folder.name)] = (folder / "stat").read_text().rpartition(")")[2].split()
        except OSError:
            continue
    own = [os.getpid()]
    for parent in own:
        own.extend(pid for pid, fields in everything.items() if int(fields[1]) == parent)
    return {pid: everything[pid] for pid in own}


def cpu_of(work: Callable[[], object]) -> float:
    """Seconds, of living processes and of those that have ended."""

    def ticks() -> int:
        return sum(int(it) for fields in tree().values() for it in fields[11:15])

    before = ticks()
    work()
    return (ticks() - before) / os.sysconf("SC_CLK_TCK")


def megabytes() -> str:
    """Resident in this process, in `veri`, and in all else. Pages that are shared count each time."""
    sizes = {"python": 0.0, "veri": 0.0, "browser": 0.0}
    for pid, fields in tree().items():
        is_veri = int(fields[1]) == os.getpid()
        part = "python" if pid == os.getpid() else "veri" if is_veri else "browser"
        sizes[part] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6
    return ", ".join(f"{part} {size:.0f} MB" for part, size in sizes.items() if size)


def project_in(folder: str, size: str) -> Path:
    limit, count = SIZES[size]
    project = Path(tempfile.mkdtemp(dir=folder))
    (project / "test_primes.py").write_text(TESTS.format(limit=limit, count=count))
    return project


def solutions(count: int) -> list[str]:
    """Every other one is wrong, and no two are the same."""
    return [SOLUTION.format(start=it % 2, mark=os.urandom(8).hex()) for it in range(count)]


def gated(reward: veriharness.CodeReward, project: Path, count: int) -> None:
    rewards = reward(solutions(count), project=project)
    assert rewards == [1 - it % 2 for it in range(count)], rewards


def bare(check: str, project: Path, count: int) -> None:
    # Python would take a compiled file of the same size and second for the new solution's.
    variables = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    for number, solution in enumerate(solutions(count)):
        (project / "solution.py").write_text(solution)
        command = [sys.executable, *check.split()[1:]]
        ran = subprocess.run(command, cwd=project, env=variables, capture_output=True, check=False)
        assert ran.returncode == number % 2, ran


def code(rounds: int) -> None:
    print("| runner | tests | bare | reward | ratio |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for runner, size in [("unittest", "light"), ("pytest", "light"), ("pytest", "heavy")]:
            reward = veriharness.CodeReward([CHECKS[runner]], strict=True)
            ours = partial(gated, reward, project_in(folder, size))
            theirs = partial(bare, CHECKS[runner], project_in(folder, size))
            ours(2)
            pairs = [
                (cpu_of(partial(theirs, GROUP)), cpu_of(partial(ours, GROUP)))
                for _ in range(rounds)
            ]
            plain, warm = (statistics.median(it) / GROUP for it in zip(*pairs, strict=True))
            print(f"| {runner} | {size} | {plain:.3f} s | {warm:.3f} s | {warm / plain:.2f} |")


def pairs_in(screenshots: Path, answers: Path | None) -> list[tuple[Path, Path]]:
    def answer(name: str) -> Path:
        return answers / f"{name}.html" if answers else EXAMPLES / f".reference/{name}/answer.html"

    pairs = [(it, answer(it.stem)) for it in sorted(screenshots.glob("*.png"))]
    return [it for it in pairs if it[1].exists()]


def pages(rounds: int, screenshots: Path, answers: Path | None) -> None:
    print("| screenshot | first | warm | reward |\n| --- | --- | --- | --- |")
    costs = []
    for screenshot, page in pairs_in(screenshots, answers):
        check = partial(
            veriharness.check_page, screenshot, page.read_text(), assets=page.parent, workers=1
        )
        first = cpu_of(check)
        results: list[veriharness.Result] = []
        costs.append(cpu_of(partial(repeat, check, rounds, results)) / rounds)
        print(f"| {screenshot.stem} | {first:.2f} s | {costs[-1]:.2f} s | {results[0].reward} |")
    print(f"\nwarm: median {statistics.median(costs):.2f} s, most {max(costs):.2f} s")


def repeat(
    check: Callable[[], veriharness.Result], times: int, results: list[veriharness.Result]
) -> None:
    results.extend(check() for _ in range(times))


def memory(samples: int, job: str) -> None:
    """Code goes through more projects than stay open, and pages through all the examples."""
    with tempfile.TemporaryDirectory() as folder:
        projects = [project_in(folder, "light") for _ in range(50)]
        examples = pairs_in(EXAMPLES, None)
        groups, began = max(samples // GROUP, 1), time.monotonic()
        for group in range(groups):
            if job == "code":
                reward = veriharness.CodeReward([CHECKS["unittest"]], strict=True)
                gated(reward, projects[group % len(projects)], GROUP)
            else:
                screenshot, page = examples[group % len(examples)]
                texts = [f"{page.read_text()}<!-- {group} {it} -->" for it in range(GROUP)]
                veriharness.check_page(screenshot, texts, assets=page.parent)
            if (group + 1) % max(groups // 10, 1) == 0:
                done, seconds = (group + 1) * GROUP, time.monotonic() - began
                print(f"{done} samples, {seconds:.0f} s: {megabytes()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["code", "pages", "code-memory", "page-memory"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--samples", type=int, default=10_000, help="for memory")
    parser.add_argument("--screenshots", type=Path, default=EXAMPLES, help="a folder of NAME.png")
    parser.add_argument("--answers", type=Path, help="a folder with NAME.html for each")
    arguments = parser.parse_args()
    if arguments.what == "code":
        code(arguments.rounds)
    elif arguments.what == "pages":
        pages(arguments.rounds, arguments.screenshots, arguments.answers)
    else:
        memory(arguments.samples, arguments.what.removesuffix("-memory"))


if __name__ == "__main__":
    main()
