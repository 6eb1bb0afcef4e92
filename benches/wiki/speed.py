"""CPU time of search and reindex on 3,550 pages, beside PyPI codealmanac's.

usage: speed.py VERI CODEALMANAC WIKI

WIKI is a folder with `almanac/` in the newest layout, of 71 pages. Both tools get a scratch home;
run this without a network (`unshare -rn`), since codealmanac can send telemetry.
"""

import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COPIES = 50
QUERIES = ["index refresh", "telemetry", "the"]


def cpu_seconds(command: list[str], project: Path) -> float:
    environment = {"HOME": str(project.parent), "PATH": "/usr/bin:/bin", "DO_NOT_TRACK": "1"}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != 0 or not done.stdout:
        sys.exit(f"{command} failed: {done.stderr.decode()}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    veri, peer, source = (Path(argument).resolve() for argument in sys.argv[1:])
    with tempfile.TemporaryDirectory() as home:
        project = Path(home, "project")
        for copy in range(COPIES):
            target = project / f"almanac/copy-{copy}"
            shutil.copytree(source / "almanac", target, copy_function=shutil.copyfile)
        for name in ["topics.yaml", "README.md"]:
            shutil.copyfile(source / "almanac" / name, project / "almanac" / name)
        time.sleep(0.1)  # Files that are newer than a clock tick are indexed again.
        print(f"{len(list(project.rglob('*.md')))} pages")
        for arguments in [["reindex"], *(["search", query] for query in QUERIES)]:
            theirs = cpu_seconds([str(peer), *arguments], project)
            runs = [cpu_seconds([str(veri), "wiki", *arguments], project) for _ in range(5)]
            ours = statistics.median(runs)
            print(f"{' '.join(arguments):22} {theirs:6.2f} s {ours:7.3f} s {theirs / ours:5.0f}x")


if __name__ == "__main__":
    main()
