"""Trials that one chooses: a list of rows, each with some of a trial's numbers by name."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import jax
import jax.numpy as jnp
import numpy as np
import pydantic

from ctrnn_synergies.configuration import MAX_COUNT, plain
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.rollout.task import Task
from ctrnn_synergies.rollout.trials import Trials

MAX_CHOSEN_TRIALS = 100_000

Rows = Sequence[Mapping[str, Any]]


def trial_grid(**values: Any) -> list[dict[str, Any]]:
    """Every combination of some `values`, as a list of trials. The last name varies fastest.

    >>> trial_grid(offset=[-10, 10], is_circle=True)
    [{'offset': -10, 'is_circle': True}, {'offset': 10, 'is_circle': True}]
    """
    axes = [plain(list(x) if np.iterable(x) else [x]) for x in values.values()]
    _require_count(math.prod(map(len, axes)))
    return [dict(zip(values, row, strict=True)) for row in itertools.product(*axes)]


def _require_count(count: int) -> None:
    if not 1 <= count <= MAX_CHOSEN_TRIALS:
        raise InputError(f"Choose 1 to {MAX_CHOSEN_TRIALS:,} trials, not {count:,}.")


def as_rows(trials: Any) -> list[dict[str, Any]]:
    """A list of dicts, or a table with a row for each trial, in plain numbers."""
    rows = trials.to_dict("records") if hasattr(trials, "columns") else trials
    if not isinstance(rows, list | tuple) or not all(isinstance(x, Mapping) for x in rows):
        raise InputError(
            "Give the trials as a list with a dict for each, such as [{'offset': 10}]. "
            "trial_grid(offset=[10, 20]) makes such a list."
        )
    return [plain(dict(row)) for row in rows]


def columns_of(rows: Rows) -> dict[str, np.ndarray]:
    _require_count(len(rows))
    for number, row in enumerate(rows):
        if row.keys() != rows[0].keys():
            raise InputError(
                f"All trials must choose the same things, but trial 0 has {', '.join(rows[0])} and "
                f"trial {number} has {', '.join(row) or 'none'}."
            )
    return {name: _numbers(name, [row[name] for row in rows]) for name in rows[0]}


def _numbers(name: str, values: Iterable[Any]) -> np.ndarray:
    try:
        numbers = np.array(values, float)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(f"In every trial, {name!r} must be finite numbers of the same shape.")
    if name.rpartition(".")[2] == "steps" and not ((numbers >= 1) & (numbers <= MAX_COUNT)).all():
        raise InputError(f"A trial has 1 to {MAX_COUNT:,} steps.")
    return numbers


def with_chosen(task: Task, trials: Trials, columns: Mapping[str, Any]) -> Trials:
    """Random trials, with the chosen numbers in place of their own."""
    values = {name: jnp.asarray(x) for name, x in columns.items()}
    return trials._replace(trial=jax.vmap(task.chosen_trial)(trials.trial, values))


class _FixedRow(dict[str, Any]):
    """A compiled program is looked up by the hash of its static settings."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))


def _fixed(trials: Any) -> tuple[_FixedRow, ...]:
    if isinstance(trials, tuple) and all(isinstance(row, _FixedRow) for row in trials):
        return trials
    return tuple(map(_FixedRow, as_rows(trials)))


FixedTrials = Annotated[tuple[Any, ...], pydantic.PlainValidator(_fixed)]
