"""Runs the examples of Markdown pages as a reader would: check_manual.py VERI PAGE...

CONTRIBUTING.md says how a page marks what is run. Each page gets an empty folder, a home of its own
and one shell, with no key in its environment.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Seconds for all the commands of one page. It only ends a hang, so a loaded machine stays far below.
PAGE_TIMEOUT = 600
INHERITED_VARIABLES = ["PATH", "PYTHONPATH", "VERI_CHROMIUM", "VERI_TESSERACT"]
GIT_SETTINGS = "[user]\nname = Reader\nemail = reader@example.com\n[init]\ndefaultBranch = main\n"
FENCE = re.compile(r"^( *)(`{3,})([^`\n]*)\n(.*?)^\1\2$", re.MULTILINE | re.DOTALL)
UNCHECKED_SHELL_LANGUAGES = ["bash", "shell", "zsh", "shell-session"]
# What differs between two runs of one command. A page shows real values, and any others match them.
VOLATILE = {
    r"\b\d{8}-\d{6}-[0-9a-f]+\b": "<run>",
    r"\b\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d)?Z?": "<time>",
    r"\b(\d+ min )?\d+(\.\d+)? (ms|s)\b": "<duration>",
}


class Fault(Exception):
    """A page is written in a way that cannot be checked."""


@dataclass
class Block:
    line: int
    info: list[str]
    text: str


@dataclass
class Command:
    line: int
    text: str
    shown: list[str]

    @property
    def exit_code(self) -> int:
        stated = re.search(r"# exits (\d+)", self.text)
        return int(stated[1]) if stated else 0


def blocks(page: str) -> Iterator[Block]:
    for fence in FENCE.finditer(page):
        first_line = page.count("\n", 0, fence.start()) + 2
        yield Block(first_line, fence[3].split(), textwrap.dedent(fence[4]))


def console_commands(block: Block) -> list[Command]:
    r"""The commands of a `console` block, each with the output that is shown below it.

    >>> console_commands(Block(1, [], "$ a \\\n  b\nout\n$ c\n"))
    [Command(line=1, text='a \\\n  b', shown=['out']), Command(line=4, text='c', shown=[])]
    """
    commands: list[Command] = []
    for number, line in enumerate(block.text.splitlines(), block.line):
        if commands and commands[-1].text.endswith("\\"):
            commands[-1].text += "\n" + line
        elif line.startswith("$ "):
            commands.append(Command(number, line[2:], []))
        elif commands:
            commands[-1].shown.append(line)
        else:
            raise Fault(f"{number}: a console block must start with `$ `")
    return commands


def commands_to_run(page: str) -> Iterator[Command]:
    """What a reader types, in the page's order. Saving a block as a file is a command too."""
    for block in blocks(page):
        for name in (it.removeprefix("save=") for it in block.info if it.startswith("save=")):
            text = f"printf %s {shlex.quote(block.text)} >{shlex.quote(name)}"
            yield Command(block.line, text, [])
        if block.info[:1] == ["console"]:
            yield from console_commands(block)
        elif block.info and block.info[0] in UNCHECKED_SHELL_LANGUAGES:
            raise Fault(f"{block.line}: mark a shell block as `console` or as `sh`")


def comparable(lines: list[str]) -> str:
    text = "".join(" ".join(line.split()) + "\n" for line in lines if line.strip())
    for pattern, placeholder in VOLATILE.items():
        text = re.sub(pattern, placeholder, text)
    return text


def matches(shown: list[str], printed: str) -> bool:
    r"""Whether a command printed what the page shows. `…` stands for what the page leaves out.

    >>> matches(["a", "…", "took 0.2 s in …"], "a\nb\nc\ntook 31 ms in /tmp\n")
    True
    >>> matches(["a", "…", "b"], "a\n\nb\n")
    True
    >>> matches(["a"], "a\nb\n"), matches(["a …"], "a b\nc\n"), matches(["…", "b", "a"], "a\nb\n")
    (False, False, False)
    """
    pattern = "".join(
        r"(?:.*\n)*" if line == "…" else ".*".join(map(re.escape, line.split("…"))) + "\n"
        for line in comparable(shown).splitlines()
    )
    return re.fullmatch(pattern, comparable(printed.splitlines())) is not None


def reader_environment(binary: Path, home: Path) -> dict[str, str]:
    programs = home / "bin"
    programs.mkdir(parents=True)
    (programs / "veri").symlink_to(binary)
    (home / ".gitconfig").write_text(GIT_SETTINGS)
    environment = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    path = f"{programs}{os.pathsep}{environment['PATH']}"
    return environment | {"PATH": path, "HOME": str(home), "LANG": "C.UTF-8"}


def run_faults(commands: list[Command], scratch: Path, env: dict[str, str]) -> Iterator[str]:
    """Runs a page's commands in one shell, so that `cd` and variables carry over."""
    folder = scratch / "reader"
    folder.mkdir()
    script = "set -o pipefail\n"
    for index, command in enumerate(commands):
        stem = shlex.quote(str(scratch / str(index)))
        script += f"{{ {command.text}\n}} >{stem}.out 2>&1\necho $? >{stem}.code\n"
    shell = subprocess.Popen(
        ["bash", "-c", script], cwd=folder, env=env, stdin=subprocess.DEVNULL, process_group=0
    )
    try:
        shell.wait(PAGE_TIMEOUT)
    except subprocess.TimeoutExpired:
        pass
    finally:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()

    for index, command in enumerate(commands):
        place = f"{command.line}: $ {command.text}"
        if not (scratch / f"{index}.code").exists():
            yield f"{place}\nThe shell ended, or ran out of time, before this command finished."
            return
        code = int((scratch / f"{index}.code").read_text())
        printed = (scratch / f"{index}.out").read_text(errors="replace")
        if code != command.exit_code:
            yield f"{place}\nIt exited {code}, not {command.exit_code}, and printed:\n{printed}"
        elif command.shown and not matches(command.shown, printed):
            yield f"{place}\nThe page shows other output. It printed:\n{printed}"


def check_page(binary: Path, path: Path) -> tuple[int, list[str]]:
    """How many commands the page has to run, and the faults."""
    try:
        commands = list(commands_to_run(path.read_text(encoding="utf-8")))
    except Fault as fault:
        return 0, [str(fault)]
    # A background run may still be tidying its cache when the folder is removed.
    with tempfile.TemporaryDirectory(prefix="veri-manual-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        env = reader_environment(binary, scratch / "home")
        return len(commands), list(run_faults(commands, scratch, env))


def main() -> int:
    binary, *pages = map(Path, sys.argv[1:])
    total_commands = total_faults = 0
    for page in pages:
        commands, faults = check_page(binary.resolve(), page)
        print(f"{page}: {commands} run{', FAILED' if faults else ''}", flush=True)
        for fault in faults:
            print(f"\n{page}:{fault}\n", flush=True)
        total_commands += commands
        total_faults += len(faults)
    print(f"Commands run: {total_commands}. Faults: {total_faults}.")
    return 1 if total_faults else 0


if __name__ == "__main__":
    sys.exit(main())
