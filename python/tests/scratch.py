"""A home and a temporary folder of the tests' own, and the samples that they share."""

import atexit
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import veriharness

EXAMPLES = Path(__file__).parents[2] / "examples"
SCREENSHOT = EXAMPLES / "pages/form.png"
PAGE = (EXAMPLES / "pages/.reference/form/answer.html").read_text()

CHECKS = ["python -m unittest"]
RIGHT = "def add(a, b):\n    return a + b\n"
WRONG = "def add(a, b):\n    return a - b\n"
TESTS = """import unittest
from solution import add

class Add(unittest.TestCase):
    def test_small(self):
        self.assertEqual(add(12, 30), 42)

    def test_large(self):
        self.assertEqual(add(700, 77), 777)
"""

ROOT = Path(tempfile.mkdtemp())
HOME, TEMPORARY = ROOT / "home", ROOT / "tmp"
HOME.mkdir()
TEMPORARY.mkdir()
for name in [it for it in os.environ if it.startswith("XDG_") or it == "VERI_STORE"]:
    del os.environ[name]
# Python itself may be installed in the real home, where the sandbox finds it through PATH.
os.environ.update(HOME=str(HOME), TMPDIR=str(TEMPORARY))
tempfile.tempdir = None
atexit.register(shutil.rmtree, ROOT)
atexit.register(veriharness.close)


def new_project(**files: str) -> Path:
    """It has the tests of `add`, and these modules."""
    project = Path(tempfile.mkdtemp(dir=ROOT))
    for module, text in {"test_add": TESTS, **files}.items():
        (project / f"{module}.py").write_text(text)
    return project


def processes() -> dict[int, tuple[int, str]]:
    """Each living process's parent and command line."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
            line = (folder / "cmdline").read_text(errors="replace").replace("\0", " ")
        except OSError:
            continue
        if line:
            found[int(folder.name)] = parent, line
    return found


def servers() -> list[int]:
    """The `veri` processes that this process started."""
    children = {pid: line for pid, (parent, line) in processes().items() if parent == os.getpid()}
    return [pid for pid, line in children.items() if " samples" in line]


def is_running(words: str) -> bool:
    return any(words in line for _, line in processes().values())


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
