"""Each arm's error against the steps that it has spent, and who leads where."""

import itertools

import numpy as np
import pandas as pd

from ctrnn_synergies.rollout.batch import outcomes
from ctrnn_synergies.studies import statistics
from ctrnn_synergies.studies.batches import HELD_OUT_TRIALS, summary
from ctrnn_synergies.studies.results import Result, fresh_trials

SHARES = np.logspace(-2, 0, 49)  # of the budget, at which the curves have their points


def of_run(result: Result, steps: np.ndarray) -> np.ndarray:
    """The held-out error of whoever held the title after so many of the run's own steps.

    It is NaN while nobody did. The last is the final champion's, in C MuJoCo. The others come
    from the training engine, on the same trials.
    """
    spent = result.history["steps"].astype(float).cumsum().to_numpy()
    generations = np.searchsorted(spent, steps, side="right")
    champions, trials = result.champions(generations), fresh_trials(result.task, HELD_OUT_TRIALS)
    engine = result.recipe.experiment.engine
    scores = [outcomes(result.task, x, trials, {}, engine).score for x in champions.values()]
    errors = np.array([np.nan, *(np.nan_to_num(np.mean(x.error), nan=np.inf) for x in scores)])
    errors = errors[np.searchsorted([*champions], generations, side="right")]
    is_over = (generations == len(spent)) | (steps == steps.max())
    return np.where(is_over, np.nan_to_num(summary(result)["error"], nan=np.inf), errors)


def of_arms(arms: pd.Series, errors: np.ndarray, steps: np.ndarray) -> pd.DataFrame:
    """One row for each arm and number of steps, from one row of `errors` for each run."""
    tables = []
    for arm in arms.unique():
        runs = errors[arms == arm]
        *ends, interval = statistics.median(runs)
        middle, low, high = np.where(np.isnan(runs).any(axis=0), np.nan, ends)
        columns = {"error": middle, "error_low": low, "error_high": high, "interval": interval}
        tables.append(pd.DataFrame({"arm": arm, "steps": steps.round(), **columns}))
    return pd.concat(tables, ignore_index=True)


def _medians(curves: pd.DataFrame) -> pd.DataFrame:
    """A column for each arm. One that has not begun is behind all the others."""
    table = curves.groupby(["steps", "arm"], sort=False)["error"].first().unstack(sort=False)
    return table.dropna(how="all").fillna(np.inf)


def leaders(curves: pd.DataFrame) -> pd.DataFrame:
    """The stretches of the budget in which one arm has the lowest median error."""
    best = _medians(curves).idxmin(axis=1).rename("arm").reset_index()
    stretches = best.groupby((best["arm"] != best["arm"].shift()).cumsum())
    return stretches.agg(arm=("arm", "first"), first=("steps", "min"), last=("steps", "max"))


def crossings(curves: pd.DataFrame) -> pd.DataFrame:
    """For each arm that ends ahead of one that it was once behind: from where on it stays ahead."""
    medians, rows = _medians(curves), []
    for arm, other in itertools.permutations(medians, 2):
        behind = np.flatnonzero(medians[arm] > medians[other])
        if len(behind) and medians[arm].iloc[-1] < medians[other].iloc[-1]:
            rows.append((arm, other, medians.index[behind[-1] + 1]))
    table = pd.DataFrame(rows, columns=["arm", "passes", "steps"])
    return table.sort_values("steps", kind="stable", ignore_index=True)
