"""Seeds faults into the true statements of a wiki, and counts how many `veri wiki verify` catches.

usage: seeded.py VERI REPOSITORY

It works on a copy. Each verified file, function and value is falsified where it stands, so the
faults have the wiki's own wording around them. One fake commit is added to each page.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ROUNDS = 6
COMMITS = ["It changed in commit `{}`.", "This was fixed in {}.", "See `{}`."]
OPPOSITES = {"true": "false", "false": "true", "True": "False", "False": "True"}
Statement = dict[str, Any]


def verify(veri: Path, root: Path) -> dict[str, Any]:
    done = subprocess.run(
        [veri, "wiki", "verify", "--json"], cwd=root, capture_output=True, check=False
    )
    report: dict[str, Any] = json.loads(done.stdout)
    return report


def falsified(statement: Statement, line: str) -> str:
    """The line with this statement made false, or as it was."""
    text, kind = statement["text"], statement["subject"]
    if kind == "file" and re.search(r"/\w+\.(py|rs|ts|go)$", text):
        return line.replace(text, re.sub(r"(\.\w+)$", r"_manager\1", text), 1)
    if kind == "name" and "(" in text and "defines" in statement["message"]:
        return line.replace(f"`{text}`", "`" + text.replace("(", "_eagerly(", 1) + "`", 1)
    if kind == "value":
        name, value = text.split(" = ", 1)
        wrong = re.sub(r"\d+", lambda digits: str(int(digits[0]) * 2 + 1), value, count=1)
        wrong = wrong if wrong != value else re.sub(r"(\w)(\W*)$", r"\1x\2", value)
        wrong = OPPOSITES.get(value, wrong)
        head, found, tail = line.partition(name)
        return head + found + tail.replace(value, wrong, 1)
    return line


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    veri, rng = Path(sys.argv[1]).resolve(), random.Random(9)
    seeded, caught = Counter[str](), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "repository")
        ignored = shutil.ignore_patterns("target", "node_modules", ".veri")
        shutil.copytree(sys.argv[2], root, ignore=ignored)
        if not (root / ".git").exists():
            subprocess.run(["git", "init", "-q"], cwd=root, check=True)
        left: list[Statement] = verify(veri, root)["verified"]
        pages = {it["path"]: (root / it["path"]).read_text() for it in left}
        for number in range(ROUNDS):
            lines = {path: text.split("\n") for path, text in pages.items()}
            faults: dict[tuple[str, int], str] = {}
            for statement in list(left):
                path, at = statement["path"], statement["line"]
                wrong = falsified(statement, lines[path][at - 1])
                if (path, at) not in faults and wrong != lines[path][at - 1]:
                    lines[path][at - 1], faults[path, at] = wrong, statement["subject"]
                    left.remove(statement)
            for path, page in lines.items():
                if number == 0:
                    page += ["", rng.choice(COMMITS).format(f"a{rng.getrandbits(20):05x}7")]
                    faults[path, len(page)] = "commit"
                (root / path).write_text("\n".join(page))
            findings = verify(veri, root)["findings"]
            found = {(it["path"], it["line"], it["subject"]) for it in findings}
            for (path, at), kind in faults.items():
                seeded[kind] += 1
                caught[kind] += (path, at, kind) in found
                if (path, at, kind) not in found:
                    print(f"missed {kind} at {path}:{at}: {lines[path][at - 1]}")
    for kind, count in sorted(seeded.items()):
        print(f"{kind}: {caught[kind]} of {count}")


if __name__ == "__main__":
    main()
