"""The samples of one call."""

from __future__ import annotations

import asyncio
import itertools
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Protocol

from ._client import Job, Outcome, client
from ._errors import InputError
from ._options import Options, StrPath, absolute

if TYPE_CHECKING:
    from typing_extensions import Self


class Image(Protocol):
    """A picture of Pillow's."""

    def save(self, fp: Any, format: str | None = ..., **params: Any) -> None: ...


# The mapping is a picture as `datasets` stores it: {"bytes": …, "path": …}.
Screenshot = StrPath | bytes | Image | Mapping[str, Any]
Files = Mapping[str, str | None]

_calls = itertools.count(1)


class Batch:
    """Use it in a `with`, at whose end all that has no answer yet is cancelled."""

    def __init__(self, options: Options) -> None:
        self._options = options
        self._client = client(options.workers)
        self._call = next(_calls)
        self._jobs: list[Job] = []
        self._folder: str | None = None
        # The pictures that were written to the folder, by `id`. Holding each keeps its `id` its own.
        self._written: dict[int, tuple[object, str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if any(not job.future.done() for job in self._jobs):
            self._client.cancel(self._jobs)
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)

    def add_page(self, screenshot: Screenshot, html: str) -> None:
        if not isinstance(html, str):
            raise TypeError(f"`html` takes the page's text, not {type(html).__name__}")
        page = {"screenshot": self._path_of(screenshot), "assets": self._options.assets}
        self._add("page", {**page, "html": html}, {**page, "html": ""})

    def add_code(self, project: StrPath, files: Files, target: str | None = None) -> None:
        if not isinstance(files, Mapping) or not all(
            isinstance(it, str | None) for it in files.values()
        ):
            raise TypeError('`files` takes texts by their paths, such as {"calc.py": "…"}')
        if not os.fspath(project):
            raise InputError('the project is an empty string; for the current folder, give "."')
        texts = {os.fspath(path): text for path, text in files.items()}
        code = {"project": absolute(project), "target": target, "call": self._call}
        self._add("code", {**code, "files": texts}, {**code, "files": dict.fromkeys(texts, "")})

    def _add(self, kind: str, subject: dict[str, Any], control: dict[str, Any]) -> None:
        settings = self._options.settings
        sample = {"settings": settings, "store": self._options.store, kind: subject}
        self._jobs.append(Job(sample, {"settings": settings, kind: control}))

    def _path_of(self, screenshot: Any) -> str:
        if isinstance(screenshot, Mapping):
            screenshot = screenshot.get("bytes") or screenshot.get("path")
        if isinstance(screenshot, str | os.PathLike):
            return absolute(screenshot)
        if not isinstance(screenshot, bytes) and not hasattr(screenshot, "save"):
            kind = type(screenshot).__name__
            raise TypeError(f"a screenshot is a path, a file's bytes or a Pillow image, not {kind}")
        if id(screenshot) not in self._written:
            self._folder = self._folder or tempfile.mkdtemp(prefix="veri-screenshots-")
            path = os.path.join(self._folder, f"screenshot-{len(self._written) + 1}")
            with open(path, "wb") as file:
                if isinstance(screenshot, bytes):
                    file.write(screenshot)
                else:
                    screenshot.save(file, "PNG", compress_level=1)
            self._written[id(screenshot)] = screenshot, path
        return self._written[id(screenshot)][1]

    def run(self) -> list[Outcome]:
        self._client.submit(self._jobs)
        return [job.future.result() for job in self._jobs]

    async def arun(self) -> list[Outcome]:
        loop = asyncio.get_running_loop()
        answered = asyncio.Semaphore(0)

        def wake(_: object) -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(answered.release)

        # Not `wrap_future`, which would cancel a job's future and leave the process at work on it.
        for job in self._jobs:
            job.future.add_done_callback(wake)
        await asyncio.to_thread(self._client.submit, self._jobs)
        for _ in self._jobs:
            await answered.acquire()
        return [job.future.result() for job in self._jobs]
