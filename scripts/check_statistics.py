"""Holds `veri compare` to SciPy, on seeded 2×2 designs of many sizes, with and without gaps."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats  # type: ignore[import-untyped]

TOLERANCE = 1e-9
NAMES = [f"gate={gate}, policy={policy}" for gate in ("off", "on") for policy in ("off", "on")]
# The two main effects and the interaction, as weights on the conditions.
CONTRASTS = np.array([[-0.5, -0.5, 0.5, 0.5], [-0.5, 0.5, -0.5, 0.5], [1, -1, -1, 1]])
# Cases, trials, the share of scores that is unavailable, and the size of the effects.
DESIGNS = [(2, 2, 0, 1), (3, 5, 0, 0), (13, 3, 0, 0.5), (13, 3, 0.3, 9), (400, 4, 0.1, 0.05)]
DESIGNS += [(25_000, 2, 0, 0.01)]

Scores = NDArray[np.float64]


def error(found: Any, wanted: Any) -> float:
    """Absolute for a figure below 1, and relative above."""
    wanted = np.asarray(wanted, dtype=float)
    return float(
        np.max(np.abs(np.asarray(found, dtype=float) - wanted) / np.maximum(1, abs(wanted)))
    )


def family(found: list[Any], wanted: list[Any]) -> list[float]:
    """The errors of tests that are corrected together."""
    p = np.array([test.pvalue for test in wanted])
    order = np.argsort(p)
    holm = np.empty(len(p))
    holm[order] = np.minimum(1, np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)))
    return [
        error(
            [ours["t"], ours["df"], ours["p"], ours["p_holm"], *ours["interval"]],
            [theirs.statistic, theirs.df, theirs.pvalue, adjusted, *theirs.confidence_interval()],
        )
        for ours, theirs, adjusted in zip(found, wanted, holm, strict=True)
    ]


def clustered(scores: Scores) -> Any:
    """The sandwich interval of a regression on a constant, with one cluster for each case."""
    residuals = np.nansum(scores - np.nanmean(scores), axis=1)[~np.isnan(scores).all(axis=1)]
    clusters, n = len(residuals), np.count_nonzero(~np.isnan(scores))
    spread = np.sqrt(clusters / (clusters - 1) * (residuals**2).sum()) / n
    return stats.t.interval(0.95, clusters - 1, np.nanmean(scores), spread)


def compare(veri: str, scores: Scores) -> Any:
    rows = (
        f'"{NAMES[i]}",{case},{trial},{float(x)!r}\n'
        for (i, case, trial), x in np.ndenumerate(scores)
    )
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.csv")
        path.write_text("condition,case,trial,score\n" + "".join(rows))
        return json.loads(subprocess.check_output([veri, "compare", path, "--json"]))


def errors(report: Any, scores: Scores) -> list[float]:
    masked = np.ma.masked_invalid(scores)
    cases, trials = (masked.mean(axis=axis).filled(np.nan) for axis in (2, 1))
    paired = [stats.ttest_rel(it, cases[0], nan_policy="omit") for it in cases[1:]]
    welch = [stats.ttest_ind(it, trials[0], equal_var=False) for it in trials[1:]]
    effects = [stats.ttest_1samp(it, 0, nan_policy="omit") for it in CONTRASTS @ cases]
    return [
        *family([it["paired"] for it in report["comparisons"]], paired),
        *family([it["welch"] for it in report["comparisons"]], welch),
        *family(report["effects"], effects),
        *(
            error(
                [ours["mean"], ours["sd"], *ours["interval"]],
                [np.nanmean(theirs), np.nanstd(theirs, ddof=1), *clustered(theirs)],
            )
            for ours, theirs in zip(report["conditions"], scores, strict=True)
        ),
    ]


def main() -> None:
    random, found = np.random.default_rng(7), []
    for cases, trials, gaps, effect in DESIGNS:
        scores = random.normal(size=(4, cases, trials)) + random.normal(size=(1, cases, 1))
        scores += effect * random.normal(size=(4, 1, 1))
        scores[random.random(scores.shape) < gaps] = np.nan
        found += errors(compare(sys.argv[1], scores), scores)
    print(f"the largest error against SciPy is {np.max(found):.1e}")
    sys.exit(0 if np.max(found) < TOLERANCE else 1)


if __name__ == "__main__":
    main()
