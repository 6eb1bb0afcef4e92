"""The gate's verdict on a page or on code, or on a list of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from ._batch import Batch, Files, Screenshot
from ._client import Outcome
from ._errors import Error, InputError
from ._options import CodeOptions, PageOptions, StrPath, code_options, page_options
from ._results import Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


@overload
def check_page(screenshot: Screenshot, html: str, **options: Unpack[PageOptions]) -> Result: ...
@overload
def check_page(
    screenshot: Screenshot | list[Any], html: list[str], **options: Unpack[PageOptions]
) -> list[Result]: ...
def check_page(
    screenshot: Screenshot | list[Any], html: str | list[str], **options: Unpack[PageOptions]
) -> Result | list[Result]:
    """Holds a page's text to a screenshot. A list of pages takes one screenshot, or one for each.

    Raises `InputError` for a screenshot that cannot be used, and `HarnessError` if the check
    could not run.
    """
    with Batch(page_options(options)) as batch:
        for pair in _pairs(screenshot, html, "screenshot"):
            batch.add_page(*pair)
        return _results(batch.run(), html)


@overload
async def acheck_page(
    screenshot: Screenshot, html: str, **options: Unpack[PageOptions]
) -> Result: ...
@overload
async def acheck_page(
    screenshot: Screenshot | list[Any], html: list[str], **options: Unpack[PageOptions]
) -> list[Result]: ...
async def acheck_page(
    screenshot: Screenshot | list[Any], html: str | list[str], **options: Unpack[PageOptions]
) -> Result | list[Result]:
    """As `check_page`. Cancelling it stops the checks."""
    with Batch(page_options(options)) as batch:
        for pair in _pairs(screenshot, html, "screenshot"):
            batch.add_page(*pair)
        return _results(await batch.arun(), html)


@overload
def check_code(
    project: StrPath,
    checks: Sequence[str] | None = None,
    *,
    files: Files | None = None,
    **options: Unpack[CodeOptions],
) -> Result: ...
@overload
def check_code(
    project: StrPath | list[Any],
    checks: Sequence[str] | None = None,
    *,
    files: Sequence[Files],
    **options: Unpack[CodeOptions],
) -> list[Result]: ...
def check_code(
    project: StrPath | list[Any],
    checks: Sequence[str] | None = None,
    *,
    files: Files | Sequence[Files] | None = None,
    **options: Unpack[CodeOptions],
) -> Result | list[Result]:
    """Runs the checks on a copy of the project with `files` written over it; `None` removes a file.

    Without `checks`, the project's veri.toml names them. A list of `files` takes one project, or
    one for each. Raises `InputError` for a project or a check that cannot be used, and
    `HarnessError` if the check could not run.
    """
    with Batch(code_options(checks, options)) as batch:
        for pair in _pairs(project, {} if files is None else files, "project"):
            batch.add_code(*pair)
        return _results(batch.run(), files)


@overload
async def acheck_code(
    project: StrPath,
    checks: Sequence[str] | None = None,
    *,
    files: Files | None = None,
    **options: Unpack[CodeOptions],
) -> Result: ...
@overload
async def acheck_code(
    project: StrPath | list[Any],
    checks: Sequence[str] | None = None,
    *,
    files: Sequence[Files],
    **options: Unpack[CodeOptions],
) -> list[Result]: ...
async def acheck_code(
    project: StrPath | list[Any],
    checks: Sequence[str] | None = None,
    *,
    files: Files | Sequence[Files] | None = None,
    **options: Unpack[CodeOptions],
) -> Result | list[Result]:
    """As `check_code`. Cancelling it stops the checks."""
    with Batch(code_options(checks, options)) as batch:
        for pair in _pairs(project, {} if files is None else files, "project"):
            batch.add_code(*pair)
        return _results(await batch.arun(), files)


def is_list(value: object) -> bool:
    """A column may be a list, a tuple, an array or a series."""
    is_single = isinstance(value, str | bytes | Mapping)
    return not is_single and hasattr(value, "__len__") and hasattr(value, "__iter__")


def one_for_each(column: Any, count: int, name: str) -> list[Any]:
    """The column's values, or a single value `count` times."""
    values = list(column) if is_list(column) else [column] * count
    if len(values) != count:
        raise InputError(
            f"`{name}` has {len(values)} values for {count} samples; give one for each"
        )
    return values


def _pairs(column: Any, samples: Any, name: str) -> list[tuple[Any, Any]]:
    samples = list(samples) if is_list(samples) else [samples]
    return list(zip(one_for_each(column, len(samples), name), samples, strict=True))


def _results(outcomes: list[Outcome], samples: object) -> Result | list[Result]:
    results = []
    for outcome in outcomes:
        if isinstance(outcome, Error):
            raise outcome
        results.append(outcome)
    return results if is_list(samples) else results[0]
