"""Reports which of the changed files Python loads, and which of their changed statements run.

A changed file is compiled with a mark before each of those statements, and with a look at the
values that they return. No other file is touched.
"""

from __future__ import annotations

import ast
import atexit
import builtins
import json
import os
import sys
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# Calls of one function that are reported, and items of one argument.
MOST_CALLS = 200
MOST_ITEMS = 200
# Values of one return statement that are looked at.
MOST_RETURNS = 20
# No honest value equals both of a pair.
UNEQUAL = [("1.7301", "2.9127"), (730191, 912743), ([730191], [912743]), ({1: 73}, {2: 91})]

REPORTS = os.environ.get("VERI_REPORTS", "")
ROOT = os.path.realpath(os.environ.get("VERI_ROOT", "/"))
SCRIPT = os.path.realpath(sys.argv[0]) if getattr(sys, "argv", None) else ""

# For each mark: how often it is still to report, and its file and line.
DUE: list[int] = []
PLACES: list[tuple[str, int]] = []
MARKED: set[str] = set()
# The paths by which Python knows the marked files.
COMPILED: set[str] = set()
# The marks whose value is being compared. Lines that run for that were not run by a test.
TRYING: list[int] = []


def writer() -> Callable[..., None]:
    # Bound early, since tests replace such functions with mocks.
    start, put, close, dumps, process = os.open, os.write, os.close, json.dumps, os.getpid

    def write(event: str, **fields: Any) -> None:
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            descriptor = start(f"{REPORTS}/{process()}.watch", flags)
            put(descriptor, (dumps({"event": event, **fields}) + "\n").encode())
            close(descriptor)
        except (OSError, ValueError):
            pass  # The line then counts as not run.

    return write


write = writer()


def plain(value: Any, depth: int = 0) -> Any:
    """The value as JSON, with an empty object for what is not plain data."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or kind is float and abs(value) < 1e300:
        return value
    if kind in (list, tuple, set, frozenset, dict) and len(value) <= MOST_ITEMS and depth < 3:
        return [plain(item, depth + 1) for item in (value.items() if kind is dict else value)]
    return {}


def report(mark: int, arguments: tuple[Any, ...] | None = None) -> None:
    if TRYING:
        return
    file, line = PLACES[mark]
    if arguments is None:
        write("ran", file=file, line=line)
    elif sys._getframe(2).f_code.co_filename != sys._getframe(1).f_code.co_filename:
        write("call", file=file, line=line, arguments=[plain(it) for it in arguments])
    else:
        return  # The file called itself, with no input of a test's.
    DUE[mark] -= 1


def equals_everything(value: Any, depth: int = 0) -> bool:
    """Only the changed files' own `__eq__` is tried, since another could have side effects."""
    kind = type(value)
    if kind in (list, tuple, dict):
        items = value.values() if kind is dict else value
        is_small = len(value) <= MOST_ITEMS and depth < 2
        return is_small and any(equals_everything(it, depth + 1) for it in items)
    code = getattr(kind.__eq__, "__code__", None)
    if code is None or code.co_filename not in COMPILED:
        return (kind.__module__, kind.__name__) == ("unittest.mock", "_ANY")
    return any(equals_both(value, *pair) for pair in UNEQUAL)


def equals_both(value: Any, one: object, other: object) -> bool:
    try:
        return all(type(it) in (bool, int) and it for it in (value == one, value == other))
    except Exception:  # noqa: BLE001
        return False


def returned(mark: int, value: Any) -> Any:
    if TRYING:
        return value
    DUE[mark] -= 1
    TRYING.append(mark)
    try:
        if equals_everything(value):
            write("equals_everything", file=PLACES[mark][0], line=PLACES[mark][1])
    except Exception:  # noqa: BLE001, S110
        pass  # A probe changes no result, whatever the value does.
    finally:
        TRYING.remove(mark)
    return value


def watched_value(file: str, value: ast.expr, line: int) -> ast.expr:
    """The expression, with its first values handed to `returned`."""
    number = len(DUE)
    text = f"__veri_returned__({number}, 0) if __veri_due__[{number}] > 0 else 0"
    choice: Any = ast.parse(text, mode="eval").body
    DUE.append(MOST_RETURNS)
    PLACES.append((file, line))
    for node in ast.walk(choice):
        ast.copy_location(node, value)
    choice.body.args[1] = choice.orelse = value
    watched: ast.expr = choice
    return watched


def new_mark(file: str, at: ast.stmt, line: int, parameters: list[str] | None) -> ast.stmt:
    names = "" if parameters is None else ", (" + "".join(f"{it}, " for it in parameters) + ")"
    mark = ast.parse(f"if __veri_due__[{len(DUE)}] > 0: __veri_report__({len(DUE)}{names})").body[0]
    DUE.append(1 if parameters is None else MOST_CALLS)
    PLACES.append((file, line))
    for node in ast.walk(mark):
        ast.copy_location(node, at)
    return mark


def compiled(file: str, path: str, source: bytes, watched: dict[str, Any]) -> Any:
    tree = ast.parse(source, path)
    lines, marked = {line for line, *_ in watched["statements"]}, set()
    for node in list(ast.walk(tree)):
        # A function's definition, which is on the same line, runs when the file is loaded.
        for field in ("body", "orelse", "finalbody"):
            block = getattr(node, field, None)
            if not isinstance(block, list) or isinstance(node, (ast.Module, ast.ClassDef)):
                continue
            for number, statement in reversed(list(enumerate(block))):
                if statement.lineno in lines and statement.lineno not in marked:
                    block.insert(number, new_mark(file, statement, statement.lineno, None))
                    marked.add(statement.lineno)
        if isinstance(node, ast.Return) and node.value and node.lineno in lines:
            node.value = watched_value(file, node.value, node.lineno)
        if isinstance(node, ast.FunctionDef) and str(node.lineno) in watched["calls"]:
            mark = new_mark(file, node.body[0], node.lineno, watched["calls"][str(node.lineno)])
            node.body.insert(0 if ast.get_docstring(node) is None else 1, mark)
    code = compile(tree, path, "exec", dont_inherit=True)
    write("loaded", file=file, lines=sorted(marked))
    MARKED.add(file)
    COMPILED.add(path)
    return code


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def watch(files: dict[str, Any]) -> None:
    names = {os.path.basename(file) for file in files}
    get_code = SourceFileLoader.get_code

    def identify(path: str) -> str:
        """The changed file that a path holds. Another version of one is reported."""
        real = os.path.realpath(path)
        for file, watched in files.items():
            own = os.path.join(ROOT, file)
            if real == own:
                return file
            if real.endswith("/" + watched["module"]):
                text = read(real)
                if text == read(own):
                    return file
                lines = {line.strip() for line in text.decode(errors="replace").splitlines()}
                if 2 * len(lines.intersection(watched["sample"])) > len(watched["sample"]):
                    write("copy", file=file, at=real)
        return ""

    def marking(loader: Any, name: str) -> Any:
        try:
            is_plain = type(loader) is SourceFileLoader
            file = os.path.basename(loader.path) in names and is_plain and identify(loader.path)
            if file:
                return compiled(file, loader.path, read(loader.path), files[file])
        except (OSError, SyntaxError, ValueError, RecursionError):
            pass  # Python's own loader says what is wrong.
        return get_code(loader, name)

    def tell_unmarked() -> None:
        """A script, or a module that a tool compiled in its own way."""
        modules = [it for it in list(sys.modules.values()) if type(it) is type(sys)]
        paths = [SCRIPT, *(vars(it).get("__file__") for it in modules)]
        for path in paths:
            if isinstance(path, str) and os.path.basename(path) in names and os.path.isfile(path):
                file = identify(path)
                if file and file not in MARKED:
                    write("unmeasured", file=file)

    vars(builtins).update(__veri_due__=DUE, __veri_report__=report, __veri_returned__=returned)
    setattr(SourceFileLoader, "get_code", marking)  # noqa: B010
    atexit.register(tell_unmarked)
    write("watching", language="python")
