"""Decide which of a large sweep's runs are scored again in C MuJoCo, and score them.

The choice rests only on the runs' names and figures, so an interrupted sweep makes the same one.
"""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import jax
import numpy as np
import pandas as pd
from jax.experimental import multihost_utils

from ctrnn_synergies.storage.controller_file import save_controller
from ctrnn_synergies.studies import batches, results
from ctrnn_synergies.studies.jobs import Job

SMALL_SWEEP = 32  # runs, all of which are confirmed
_SAMPLE, _LEADING_RUNS, _LEADING_SETTINGS, _RUNS_PER_SETTING = 16, 8, 2, 4
_TIE = 1e-4  # errors that differ by less than this share differ by rounding


def sample_of(files: Iterable[str]) -> set[str]:
    """A choice that owes nothing to the runs' results."""
    distinct = sorted(set(files), key=lambda file: hashlib.sha256(file.encode()).digest())
    return set(distinct if len(distinct) <= SMALL_SWEEP else distinct[:_SAMPLE])


def leaders(estimates: pd.Series, settings: pd.Series) -> set[str]:
    """The best runs, and those that decide the best settings' medians. Both series are by file."""
    errors = estimates.fillna(np.inf)
    chosen = set(errors.nsmallest(_LEADING_RUNS).index)
    for setting, median in errors.groupby(settings).median().nsmallest(_LEADING_SETTINGS).items():
        distances = (errors[settings == setting] - median).abs()
        chosen |= set(distances.nsmallest(_RUNS_PER_SETTING).index)
    return chosen


def still_in_doubt(estimates: pd.Series, confirmed: pd.Series, settings: pd.Series) -> set[str]:
    """The further runs to confirm, which is all of them if C MuJoCo has another leader.

    Else it is those that would lead if they gained as much as any confirmed run did.
    """
    before, confirmed = estimates.fillna(np.inf), confirmed.fillna(np.inf)
    after, others = confirmed.combine_first(before), before.drop(confirmed.index)
    tie = _TIE * abs(before.min()) if np.isfinite(before.min()) else 0
    for old, new in ((before, after), (x.groupby(settings).median() for x in (before, after))):
        if new[old.idxmin()] > new.min() + tie:
            return set(others.index)
    largest_gain = (before[confirmed.index] - confirmed).fillna(0).max()
    return set(others.index[others < after.min() + largest_gain - tie])


def confirm(jobs: Sequence[Job], folder: Path) -> None:
    """Replace the held-out scores in these runs' files by those of C MuJoCo."""
    multihost_utils.sync_global_devices("every process has read what is due")
    for job in jobs[jax.process_index() :: jax.process_count()]:
        stored = results.load(folder / job.file).stored
        result = results.Result(stored, None, None, job.recipe.experiment.task, None, job.recipe)
        stored.provenance["held_out"] = batches.held_out(result.task, result.controller)
        save_controller(folder / job.file, stored)
    multihost_utils.sync_global_devices("these runs are confirmed")
