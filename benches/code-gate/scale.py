"""What an attempt costs in a repository of 50,000 files, beyond its checks.

usage: scale.py VERI
"""

import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDERS, FILES, MORE_EPOCHS = 2500, 20, 10
AGENT = "echo $VERI_EPOCH >> src/p7/m7/f7.txt"
# With a test changed too, an attempt sets the stage a second time.
WITH_TEST = AGENT + "; touch done; echo $VERI_EPOCH >> tests/data.txt"


def cost(folder: Path, *arguments: str) -> tuple[float, int]:
    """CPU seconds of the command and all that it started, and the bytes that it stored."""

    def used() -> tuple[float, int]:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        blobs = sum(it.stat().st_size for it in folder.glob(".veri/blobs/*/*"))
        return usage.ru_utime + usage.ru_stime, blobs

    before = used()
    done = subprocess.run(arguments, cwd=folder, capture_output=True, check=False)
    assert done.returncode in (0, 1), done.stderr
    after = used()
    return after[0] - before[0], after[1] - before[1]


def main(veri: str) -> None:
    folder = Path(tempfile.mkdtemp())
    for number in range(FOLDERS):
        inner = folder / f"src/p{number // 50}/m{number % 50}"
        inner.mkdir(parents=True)
        for file in range(FILES):
            (inner / f"f{file}.txt").write_text(f"{number} {file}\n" * 100)
    script = "mkdir tests; : >tests/data.txt; git init -q; git add -A"
    script += "; git -c gc.auto=0 -c user.name=a -c user.email=a@b commit -qm all"
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)

    def run(agent: str, epochs: int) -> tuple[float, int]:
        flags = ["--check", "test -e done", "--check", "false", "--epochs", str(epochs)]
        return cost(folder, veri, "run", "--prompt", "x", *flags, "--agent-command", agent)

    print("first run: {:.1f} s, {} bytes".format(*run(AGENT, 1)))
    run(AGENT, 1)
    for name, agent in [("code", AGENT), ("code and a test", WITH_TEST)]:
        one, more = run(agent, 1), run(agent, 1 + MORE_EPOCHS)
        print(f"a later run of one epoch: {one[0]:.1f} s")
        seconds, size = (more[0] - one[0]) / MORE_EPOCHS, more[1] // MORE_EPOCHS
        print(f"an attempt that changes {name}: {seconds:.2f} s, {size} bytes")
    print("veri check: {:.1f} s".format(cost(folder, veri, "check", "--check", "true")[0]))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()))
