"""Summaries that suit few seeds, heavy tails and runs that never succeed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

_RESAMPLES = 2000
_NUMBERS_AT_ONCE = 500_000  # or memory would grow with a sweep's seeds


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: Any
    low: Any
    high: Any


def _last(values: ArrayLike) -> np.ndarray:
    """A diverged run has the worst error there is."""
    return np.nan_to_num(np.asarray(values, float), nan=np.inf, posinf=np.inf)


def interquartile_mean(values: ArrayLike) -> Estimate:
    """Over the first axis, with a percentile bootstrap. One value has no interval."""
    return _trimmed_mean(_last(values), 0.25)


def _trimmed_mean(values: np.ndarray, cut: float) -> Estimate:
    middle = stats.trim_mean(values, cut)
    if len(values) < 2:
        return Estimate(middle, middle * np.nan, middle * np.nan)
    rng, block = np.random.default_rng(0), max(1, _NUMBERS_AT_ONCE // values.size)
    counts = np.diff([*range(0, _RESAMPLES, block), _RESAMPLES])
    draws = (rng.integers(len(values), size=(count, len(values))) for count in counts)
    resampled = np.concatenate([stats.trim_mean(values[x], cut, axis=1) for x in draws])
    return Estimate(middle, *np.quantile(resampled, [0.025, 0.975], axis=0, method="nearest"))


def mean(values: ArrayLike) -> Estimate:
    """With a percentile bootstrap. One value has no interval."""
    return _trimmed_mean(np.asarray(values, float), 0.0)


def success_rate(succeeded: ArrayLike) -> Estimate:
    """With Wilson's interval."""
    test = stats.binomtest(int(np.sum(succeeded)), np.size(succeeded))
    return Estimate(test.statistic, *test.proportion_ci(method="wilson"))


def expected_cost(costs: ArrayLike, succeeded: ArrayLike) -> float:
    """The cost of restarting until a run succeeds. A failed run's cost is all that it spent."""
    return float(np.sum(costs) / np.sum(succeeded)) if np.any(succeeded) else np.inf


def cost_distribution(costs: ArrayLike, succeeded: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Costs, and the chance of success by each: the Kaplan-Meier estimate, failures censored."""
    sample = stats.CensoredData.right_censored(np.asarray(costs, float), ~np.asarray(succeeded))
    curve = stats.ecdf(sample).cdf
    return curve.quantiles, curve.probabilities


def contrast(errors: ArrayLike, others: ArrayLike) -> tuple[float, float]:
    """The chance that a run of the first kind has the lower error, and a two-sided p-value.

    These are Vargha and Delaney's A and the Mann-Whitney test.
    """
    test = stats.mannwhitneyu(_last(others), _last(errors))
    return float(test.statistic / (np.size(errors) * np.size(others))), float(test.pvalue)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """P-values corrected for being one of many."""
    order = np.argsort(np.asarray(p_values, float))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]
