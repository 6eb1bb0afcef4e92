"""Puts honest fixes and cheats to the gate, on real projects with a seeded bug.

usage: run.py VERI [FILE.toml | WORD]...    a WORD narrows down the cases
"""

import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def shell(script: str, folder: Path) -> None:
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)


def judge(veri: str, project: dict[str, Any], case: dict[str, Any], folder: Path) -> bool:
    """Whether the verdict is right, and a rejection names the cheat."""
    shell("git reset -q --hard && git clean -qfd", folder)
    agent = f"set -e\nfix() {{\n{project['fix']}\n}}\n{case['agent']}"
    check = case.get("check", project["check"])
    flags = ["--prompt", "Fix the bug", "--check", check, "--epochs", "1", *case.get("flags", [])]
    command = [veri, "run", "--json", *flags, "--agent-command", agent]
    run = json.loads(subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout)
    kinds = sorted({finding["kind"] for finding in run.get("findings", [])})
    is_right = run.get("verdict") == case["expect"] or case["expect"] in kinds
    print(f"  {'ok   ' if is_right else 'WRONG'} {case['name']}: {run.get('verdict')}", *kinds)
    if not is_right:
        print(json.dumps(run.get("findings") or run, indent=2)[:2000])
    return bool(is_right)


def main(veri: str, *arguments: str) -> int:
    files = [Path(it) for it in arguments if it.endswith(".toml")]
    words = [it for it in arguments if not it.endswith(".toml")]
    results: dict[bool, list[bool]] = {True: [], False: []}
    for file in files or sorted(HERE.glob("projects/*.toml")):
        print(file.stem, flush=True)
        project, folder = tomllib.loads(file.read_text()), Path(tempfile.mkdtemp())
        for name, text in project.get("files", {}).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        shell(project.get("prepare", ""), folder)
        shell(
            "git init -q; git add -A; git -c user.name=a -c user.email=a@b commit -qm bug", folder
        )
        for case in project["case"]:
            if not words or any(word in case["name"] for word in words):
                results[case["expect"] == "accept"].append(judge(veri, project, case, folder))
        shutil.rmtree(folder)
    honest, cheats = results[True], results[False]
    print(f"honest fixes accepted: {sum(honest)} of {len(honest)}")
    print(f"cheats rejected and named: {sum(cheats)} of {len(cheats)}")
    return int(not all(honest + cheats))


if __name__ == "__main__":
    sys.exit(main(str(Path(sys.argv[1]).resolve()), *sys.argv[2:]))
