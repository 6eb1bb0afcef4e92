"""What the gate made of one sample."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Literal

Verdict = Literal["accept", "reject", "unknown"]


@dataclass(frozen=True)
class Finding:
    """A claim that failed."""

    verifier: str
    kind: str
    message: str
    selector: str | None = None
    """The page's element, or the project's file."""
    boxes: dict[str, Any] = field(default_factory=dict)
    """Where it is in the pictures `source` and `render`."""


@dataclass(frozen=True)
class Review:
    """What a person should look at, where the verdict is unknown."""

    verifier: str
    kind: str
    message: str
    path: str | None = None
    old: str | None = None
    new: str | None = None


@dataclass(frozen=True)
class Result:
    """The verdict on one sample, with the names that `veri check --json` uses."""

    verdict: Verdict
    basis: Literal["measured", "judged"]
    findings: list[Finding]
    review: list[Review]
    verifiers: dict[str, Verdict]
    proof: dict[str, list[str]]
    notes: list[str]
    similarity: float | None
    """From 0 to 1, for a page."""
    reward: float
    """What `PageReward` or `CodeReward` gives for it."""
    id: str | None
    """The run's, if a `store` was named."""

    def __bool__(self) -> bool:
        """True only for an accept, so that `assert check_page(…)` means what it says."""
        return self.verdict == "accept"


def _known(kind: type[Any], document: dict[str, Any]) -> dict[str, Any]:
    return {it.name: document[it.name] for it in fields(kind) if it.name in document}


def result_of(document: dict[str, Any]) -> Result:
    values = _known(Result, document)
    values["findings"] = [Finding(**_known(Finding, it)) for it in document["findings"]]
    values["review"] = [Review(**_known(Review, it)) for it in document["review"]]
    values["verifiers"] = {it["name"]: it["verdict"] for it in document["verifiers"]}
    return Result(**values)
