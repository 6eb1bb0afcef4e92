"""One `veri samples` process, and the lines of JSON that go to it and come back."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from ._binary import find_binary
from ._errors import HarnessError

# `samples.rs` has the same number.
PROTOCOL = 1
# Seconds for a process to end its checks and remove its files, before it is killed.
ENDING_TIME = 20

# A fork must not keep our ends of the pipes, or a process would outlive its owner. It waits for this
# lock, so that it never comes between the opening or closing of a pipe and the note of that.
_pipes_lock = threading.RLock()
_connections: set[Connection] = set()


class Connection:
    """Any thread may send. One thread reads the replies, and then calls `finish`."""

    def __init__(self, workers: int | None) -> None:
        program = find_binary()
        command = [program, "samples", *(["--workers", str(workers)] if workers else [])]
        self._sending = threading.Lock()
        self._scratch: str | None = None
        with _pipes_lock:
            try:
                # In a session of its own, Ctrl-C in a notebook cancels a call and spares the process.
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    bufsize=0,
                    env=_environment(),
                    start_new_session=True,
                )
            except OSError as error:
                raise HarnessError(f"cannot start {program}: {error}") from error
            assert self._process.stdin and self._process.stdout
            self._input, self._output = self._process.stdin, self._process.stdout
            _connections.add(self)
        self.replies = self._read()
        try:
            greeting = next(self.replies, {})
        except BaseException:
            self.finish()
            raise
        if greeting.get("protocol") != PROTOCOL:
            raise HarnessError(
                f"{program} {self.finish()} before it was ready, or is of another version than "
                "this package; see its output, and VERI_BINARY if you have set that"
            )
        self.workers: int = greeting["workers"]
        self._scratch = greeting["scratch"]

    def _read(self) -> Iterator[dict[str, Any]]:
        """Ends when the process does, or when it prints what is no reply."""
        held = b""
        while chunk := self._output.read(1 << 16):
            *lines, held = (held + chunk).split(b"\n")
            for line in lines:
                try:
                    reply = json.loads(line)
                except ValueError:
                    return
                if not isinstance(reply, dict):
                    return
                yield reply

    def send(self, line: bytes) -> None:
        """A process that has gone is no error here: the reader notices."""
        with self._sending, suppress(OSError, ValueError):
            rest = memoryview(line)
            try:
                while rest:
                    rest = rest[self._input.write(rest) :]
            except KeyboardInterrupt:
                # Half a line would spoil the next one.
                self._process.terminate()
                raise

    def hang_up(self) -> None:
        """The process then drops its work and ends."""
        with self._sending, _pipes_lock:
            self._input.close()

    def finish(self) -> str:
        """Waits for the end of the process, and says how it ended."""
        self._process.terminate()
        try:
            code = self._process.wait(ENDING_TIME)
        except subprocess.TimeoutExpired:
            self._process.kill()
            code = self._process.wait()
        self.hang_up()
        with _pipes_lock:
            self._output.close()
            _connections.discard(self)
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        return f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"

    def disown(self) -> None:
        """In a fork. The process stays the parent's."""
        self._input.close()
        self._output.close()
        self._sending = threading.Lock()
        self._process.returncode = 0


def _environment() -> dict[str, str]:
    """Checks find the programs of the caller's virtual environment, as if that were activated."""
    folders = os.get_exec_path()
    own = os.path.dirname(sys.executable)
    if sys.prefix != sys.base_prefix and own not in folders:
        folders = [own, *folders]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def _disown_all() -> None:
    while _connections:
        _connections.pop().disown()
    _pipes_lock.release()


os.register_at_fork(
    before=_pipes_lock.acquire, after_in_parent=_pipes_lock.release, after_in_child=_disown_all
)
