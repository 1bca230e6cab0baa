"""Summaries that suit few seeds, heavy tails and runs that never succeed."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

CONFIDENT, RANGE = "95%", "range"


class Estimate(NamedTuple):
    """A value between two ends, which are a 95% interval or merely the range of the runs."""

    value: Any
    low: Any
    high: Any
    interval: str

    def columns(self, name: str) -> dict[str, float]:
        return {
            name: float(self.value),
            f"{name}_low": float(self.low),
            f"{name}_high": float(self.high),
        }


def _last(values: ArrayLike) -> np.ndarray:
    """A diverged run has the worst error there is."""
    return np.nan_to_num(np.asarray(values, float), nan=np.inf, posinf=np.inf)


def median(values: ArrayLike) -> Estimate:
    """Over the first axis, between two of the values themselves.

    Each run falls below the true median with a chance of one half, whatever the distribution, so
    the binomial says which two enclose it. Fewer than six runs cannot reach 95%.
    """
    ordered = np.sort(_last(values), axis=0)
    rank = int(stats.binom.ppf(0.025, len(ordered), 0.5))
    low, high = ordered[max(rank, 1) - 1], ordered[-max(rank, 1)]
    return Estimate(np.median(ordered, axis=0), low, high, CONFIDENT if rank else RANGE)


def mean(values: ArrayLike) -> Estimate:
    """With the range, since no interval for the mean of a few skewed values keeps its promise."""
    values = np.asarray(values, float)
    return Estimate(values.mean(), values.min(), values.max(), RANGE)


def success_rate(succeeded: ArrayLike) -> Estimate:
    """With Clopper and Pearson's interval, which holds at any count."""
    test = stats.binomtest(int(np.sum(succeeded)), np.size(succeeded))
    low, high = test.proportion_ci(method="exact")
    return Estimate(test.statistic, low, high, CONFIDENT)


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
