"""The keyword arguments of the checks and the rewards. Most are keys of veri.toml."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from ._errors import OptionError

StrPath = str | os.PathLike[str]


class _CommonOptions(TypedDict, total=False):
    store: StrPath | None
    """A folder in which each check is recorded as a run. Without one, nothing is recorded."""
    workers: int | None
    """How many samples are checked at once."""
    no_sandbox: bool | None


class PageOptions(_CommonOptions, total=False):
    match: Literal["layout", "exact"] | None
    scale: float | None
    lang: str | None
    assets: StrPath | None
    """A folder of pictures and fonts that a page may load."""


class CodeOptions(_CommonOptions, total=False):
    check_timeout: int | None
    check_network: bool | None
    setup: Sequence[str] | None
    expect: Literal["any", "change", "same"] | None
    protect: Sequence[str] | None
    allow_test_changes: Sequence[str] | None
    known_failures: Sequence[str] | None
    mutation_time: int | None
    min_mutation_score: float | None
    allow_read: Sequence[StrPath] | None
    pass_env: Sequence[str] | None
    max_memory: str | None
    max_processes: int | None
    max_disk: str | None


_LISTS = ("setup", "protect", "allow_test_changes", "known_failures", "allow_read", "pass_env")


@dataclass(frozen=True)
class Options:
    """Options that were checked, with absolute paths. They are plain data, and so can be pickled."""

    settings: dict[str, Any]
    store: str | None
    assets: str | None
    workers: int | None


def page_options(given: PageOptions) -> Options:
    return _read(given, PageOptions.__optional_keys__)


def code_options(checks: Sequence[str] | None, given: CodeOptions) -> Options:
    options = _read(given, CodeOptions.__optional_keys__)
    if checks is not None:
        commands = options.settings["checks"] = _listed(checks)
        if not commands or not all(isinstance(it, str) and it.strip() for it in commands):
            raise OptionError('`checks` takes shell commands, such as ["pytest -q"]')
    return options


def _read(given: Mapping[str, Any], known: frozenset[str]) -> Options:
    for name in sorted(given.keys() - known):
        near = difflib.get_close_matches(name, known, cutoff=0.7) or sorted(known)
        raise TypeError(f"there is no option {name!r}; use {' or '.join(near)}")
    settings = {name: value for name, value in given.items() if value is not None}
    settings.update({name: _listed(settings[name]) for name in _LISTS if name in settings})
    if "allow_read" in settings:
        settings["allow_read"] = [absolute(it) for it in settings["allow_read"]]
    store, assets, workers = (settings.pop(it, None) for it in ("store", "assets", "workers"))
    if workers is not None and (type(workers) is not int or workers < 1):
        raise OptionError(f"`workers` is {workers!r}, and must be a whole number from 1")
    return Options(settings, store and absolute(store), assets and absolute(assets), workers)


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike) else list(value)


def absolute(path: StrPath) -> str:
    """The process stays in the folder where it started, while the caller may move."""
    return os.path.join(os.getcwd(), os.path.expanduser(path))
