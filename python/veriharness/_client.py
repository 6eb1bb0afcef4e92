"""Hands samples to one process, and starts another when that dies."""

from __future__ import annotations

import atexit
import itertools
import json
import os
import threading
from collections.abc import Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ._connection import Connection
from ._errors import Error, HarnessError, InputError, OptionError, SampleCrashError
from ._results import Result, result_of

Outcome = Result | Error

_ERRORS: dict[str, type[Error]] = {"settings": OptionError, "input": InputError}
_ids = itertools.count(1)


class Job:
    """One sample on its way. `control` is the same sample with its page or its files empty."""

    def __init__(self, sample: dict[str, Any], control: dict[str, Any]) -> None:
        self.id = next(_ids)
        self.line = self.encode(sample)
        self.control = control
        self.future: Future[Outcome] = Future()

    def encode(self, sample: dict[str, Any] | None) -> bytes:
        try:
            text = json.dumps(
                {"id": self.id, "sample": sample}, ensure_ascii=False, allow_nan=False
            )
        except (TypeError, ValueError) as error:
            raise OptionError(f"an option cannot be used: {error}") from error
        # A tokenizer may give half of a surrogate pair, which UTF-8 cannot hold.
        return text.encode(errors="replace") + b"\n"

    def settle(self, outcome: Outcome) -> None:
        with suppress(InvalidStateError):  # It was cancelled.
            self.future.set_result(outcome)


@dataclass
class _Running:
    connection: Connection
    # The jobs with no answer yet, in the order in which they were sent.
    jobs: dict[int, Job]
    reader: threading.Thread | None = None


class Client:
    def __init__(self, workers: int | None) -> None:
        self._workers = workers
        # Held while jobs are sent, so that the process has them in the order of `jobs`.
        self._lock = threading.RLock()
        self._running: _Running | None = None
        self._is_closed = False

    def submit(self, jobs: Iterable[Job]) -> None:
        with self._lock:
            jobs = [job for job in jobs if not job.future.done()]
            if not jobs:
                return
            try:
                running = self._running or self._start()
            except HarnessError as error:
                for job in jobs:
                    job.settle(error)
                return
            for job in jobs:
                running.jobs[job.id] = job
                running.connection.send(job.line)

    def cancel(self, jobs: Iterable[Job]) -> None:
        with self._lock:
            # The last first, so that no worker moves on to one that is about to be cancelled.
            for job in reversed(list(jobs)):
                if job.future.cancel() and self._running and self._running.jobs.pop(job.id, None):
                    self._running.connection.send(job.encode(None))

    def close(self) -> None:
        with self._lock:
            self._is_closed, running = True, self._running
        if running and running.reader:
            running.connection.hang_up()
            running.reader.join()

    def _start(self) -> _Running:
        if self._is_closed:
            raise HarnessError("veriharness.close() was called while the sample was checked")
        running = self._running = _Running(Connection(self._workers), {})
        running.reader = threading.Thread(target=self._read, args=[running], daemon=True)
        running.reader.start()
        return running

    def _read(self, running: _Running) -> None:
        for reply in running.connection.replies:
            if job := running.jobs.pop(reply["id"], None):
                job.settle(_outcome(reply))
        running.connection.finish()
        with self._lock:
            self._running, jobs = None, list(running.jobs.values())
        # Only the first few had started. One of them may be the cause, and must not end the others again.
        started = 0 if self._is_closed else running.connection.workers
        self.submit(jobs[started:])
        for job in jobs[:started]:
            if not job.future.done():
                job.settle(_alone(job))


def _outcome(reply: dict[str, Any]) -> Outcome:
    if "result" in reply:
        return result_of(reply["result"])
    return _ERRORS.get(reply["error"]["kind"], HarnessError)(reply["error"]["message"])


def _alone(job: Job) -> Outcome:
    """Checks a sample in a process of its own. It is blamed only for ending two, around a control."""
    try:
        ending = _in_new_process(job.line)
        if isinstance(ending, str):
            if not isinstance(_in_new_process(job.encode(job.control)), Result):
                return HarnessError(f"veri {ending}, and cannot check an empty sample either")
            ending = _in_new_process(job.line)
    except HarnessError as error:
        return error
    if isinstance(ending, str):
        return SampleCrashError(f"veri {ending} each time that it checked this sample")
    return ending


def _in_new_process(line: bytes) -> Outcome | str:
    """The answer or, if there was none, how the process ended."""
    connection = Connection(workers=1)
    connection.send(line)
    reply = next(connection.replies, None)
    ending = connection.finish()
    return ending if reply is None else _outcome(reply)


_clients: dict[int | None, Client] = {}


def client(workers: int | None) -> Client:
    """All calls with the same number of workers share one process."""
    return _clients.setdefault(workers, Client(workers))


def close() -> None:
    """Ends the `veri` process and its browsers. The next call starts another."""
    for workers in list(_clients):
        if found := _clients.pop(workers, None):
            found.close()


atexit.register(close)
os.register_at_fork(after_in_child=_clients.clear)
