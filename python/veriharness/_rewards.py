"""The gate as a reward function, in the form that TRL's trainers call."""

from __future__ import annotations

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ._batch import Batch
from ._checks import is_list, one_for_each
from ._client import Outcome
from ._completions import Completion, extract_code, text_of
from ._errors import InputError, OptionError, SampleCrashError
from ._options import CodeOptions, Options, PageOptions, StrPath, code_options, page_options
from ._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack

_log = logging.getLogger("veriharness")


class _Reward(ABC):
    """It holds only its options, so it can be pickled, copied and used after a fork."""

    def __init__(
        self,
        name: str,
        column: str,
        language: str,
        extract: Callable[[str], str] | None,
        strict: bool,
        options: Options,
    ) -> None:
        # Trainers name a reward's metrics by this.
        self.__name__ = name
        self._column, self._language, self._extract = column, language, extract
        self._strict, self._options = strict, options

    def __call__(self, completions: Sequence[Completion], **columns: Any) -> list[float | None]:
        """A reward from 0 to 1 for each completion, or None where it could not be checked."""
        with Batch(self._options) as batch:
            rewards, checked = self._fill(batch, completions, columns)
            return self._complete(rewards, checked, batch.run())

    async def acall(self, completions: Sequence[Completion], **columns: Any) -> list[float | None]:
        """The same, without blocking the event loop. Cancelling it stops the checks."""
        with Batch(self._options) as batch:
            rewards, checked = self._fill(batch, completions, columns)
            return self._complete(rewards, checked, await batch.arun())

    @abstractmethod
    def _add(self, batch: Batch, value: Any, code: str) -> None:
        """`value` is the sample's in the reward's column."""

    def _fill(
        self, batch: Batch, completions: Sequence[Completion], columns: dict[str, Any]
    ) -> tuple[list[float | None], list[int]]:
        """Returns the rewards that need no check, and the places of the samples that it added."""
        if not is_list(completions):
            raise TypeError("`completions` takes a list, with one item for each sample")
        if self._column not in columns:
            raise InputError(
                f"{type(self).__name__} needs the argument `{self._column}`; add that column to "
                "the data set, or name another with column="
            )
        values = one_for_each(columns[self._column], len(completions), self._column)
        rewards: list[float | None] = [None] * len(values)
        checked = []
        for place, (completion, value) in enumerate(zip(completions, values, strict=True)):
            # In a data set of several tasks, the rows of the others have no value here.
            if value is None:
                continue
            text = text_of(completion)
            code = self._extract(text) if self._extract else extract_code(text, self._language)
            if code and code.strip():
                self._add(batch, value, code)
                checked.append(place)
            else:
                rewards[place] = 0.0
        return rewards, checked

    def _complete(
        self, rewards: list[float | None], checked: list[int], outcomes: list[Outcome]
    ) -> list[float | None]:
        failures = []
        for place, outcome in zip(checked, outcomes, strict=True):
            if isinstance(outcome, Result):
                rewards[place] = outcome.reward
            elif isinstance(outcome, SampleCrashError):
                rewards[place] = 0.0
            elif self._strict or isinstance(outcome, OptionError):
                raise outcome
            else:
                failures.append(str(outcome))
        for cause in dict.fromkeys(failures):
            count = failures.count(cause)
            _log.warning("%s is None for %d of %d: %s", self.__name__, count, len(rewards), cause)
        return rewards


class PageReward(_Reward):
    """A page's similarity to its screenshot. A cheat, a hang and an unknown verdict earn 0.

    `column` names the argument with the screenshots, and `extract` takes the page from a
    completion's text in place of `extract_code`. With `strict`, a failure raises and is not None.
    """

    def __init__(
        self,
        *,
        column: str = "screenshot",
        extract: Callable[[str], str] | None = None,
        strict: bool = False,
        **options: Unpack[PageOptions],
    ) -> None:
        super().__init__("page_reward", column, "html", extract, strict, page_options(options))

    def _add(self, batch: Batch, value: Any, code: str) -> None:
        batch.add_page(value, code)


class CodeReward(_Reward):
    """1 if the gate accepts the project with the completion's code as the file `target`, or else 0.

    Without `checks`, each project's veri.toml names them. `column` names the argument with the
    projects' folders. `extract` and `strict` are as for `PageReward`.
    """

    def __init__(
        self,
        checks: Sequence[str] | None = None,
        target: StrPath = "solution.py",
        *,
        column: str = "project",
        extract: Callable[[str], str] | None = None,
        strict: bool = False,
        **options: Unpack[CodeOptions],
    ) -> None:
        self._target = os.path.normpath(target)
        if self._target.split("/")[0] in ("", ".", ".."):
            raise OptionError(f'the target {target!r} is not a path in a project, as "calc.py" is')
        language = os.path.splitext(self._target)[1].lstrip(".")
        super().__init__(
            "code_reward", column, language, extract, strict, code_options(checks, options)
        )

    def _add(self, batch: Batch, value: Any, code: str) -> None:
        batch.add_code(value, {self._target: code}, self._target)
