"""The thesis's Tables 1 to 6."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import pandas as pd

from ctrnn_synergies.rollout import Trials
from ctrnn_synergies.studies.results import fresh_trials
from ctrnn_synergies.studies.scoring import measure
from ctrnn_synergies.tasks.arm.position import Position
from ctrnn_synergies.tasks.arm.sequence import Sequence
from ctrnn_synergies.tasks.arm.shapes import Diagonal
from ctrnn_synergies.tasks.arm.stroke import Stroke
from ctrnn_synergies.tasks.arm.thesis.module_sets import STROKES, ModuleSet, Setup
from ctrnn_synergies.tasks.arm.workspace import Starts

TITLES = {
    1: "Strokes of length 1 from the grid, with pen friction (the default arm has none)",
    2: "Strokes of length 1 from the grid, without pen friction",
    3: "Distance from the target after 4000 steps, in 60 trials",
    4: "Two strokes signalled together, from 50 starts in the top right quadrant",
    5: "The diagonal, from 50 starts in the top right quadrant",
    6: "The sequence, in 50 trials",
}
_TOP_RIGHT = Starts(max_angle=90.0)
_LINE, _POSITION = ("length_error", "angle_error", "variance"), ("distance",)
_SEQUENCE = ("length_error", "distance_ratio")


def grid_trials(task: Any) -> Trials:
    return Trials.of(task.showcase())


def quadrant_trials(task: Any) -> Trials:
    return Trials.draw(task.training_trial, jax.random.key(0), 50)


class Row(NamedTuple):
    table: int
    case: str
    task: Any
    parts: tuple[str, ...]
    trials: Callable[[Any], Trials]
    metrics: tuple[str, ...]
    published: tuple[float | None, ...]  # None where the text is illegible


def _stroke(table: int, part: str, *published: float | None) -> Row:
    task = Stroke(direction=STROKES[part[0]])
    return Row(table, part, task, (part,), grid_trials, _LINE, published)


def _position(published: float, *others: str) -> Row:
    parts = ("P", *others)
    trials = lambda task: fresh_trials(task, 60)  # noqa: E731
    return Row(3, " + ".join(parts), Position(), parts, trials, _POSITION, (published,))


def _diagonal(table: int, case: str, parts: tuple[str, ...], *published: float | None) -> Row:
    side: Any = "right" if "R" in parts else "left"
    task = Diagonal(side=side, starts=_TOP_RIGHT, hand_coded="C2" not in parts)
    return Row(table, case, task, parts, quadrant_trials, _LINE, published)


def _sequence(case: str, parts: tuple[str, ...], *published: float) -> Row:
    task = Sequence(hand_coded="C1" not in parts)
    return Row(6, case, task, parts, lambda task: fresh_trials(task, 50), _SEQUENCE, published)


ROWS = (
    _stroke(1, "U", 0.5966, 0.1921, 0.0136),
    _stroke(1, "D", 0.5690, 0.3555, 1.1e-4),
    _stroke(1, "L", 0.6288, 0.4128, 8.8e-4),
    _stroke(1, "R", 0.6781, 0.4090, 0.0060),
    _stroke(2, "U'", 0.4790, 0.3360, None),
    _stroke(2, "L'", 0.5731, 0.6226, 1.3e-4),
    _position(0.6794),
    _position(1.1735, *STROKES),
    _position(0.6196, "U"),
    _position(0.6564, "U'"),
    _diagonal(4, "R + U", ("R", "U"), 0.7681, 0.4570, None),
    _diagonal(4, "L' + U'", ("L'", "U'"), 0.2820, 0.3155, 0.0037),
    _diagonal(5, "evolved", ("C2",), 0.4475, 0.3539, None),
    _diagonal(5, "hand-coded", ("L'", "U'"), 0.2820, 0.3155, 0.0037),
    _sequence("evolved", ("C1",), 0.2079, 0.2056),
    _sequence("hand-coded", ("P", "U'"), 0.2346, 0.3155),
)


def setup_for(row: Row, module_set: ModuleSet) -> Setup | None:
    return (
        module_set.setup(row.task, *row.parts) if set(row.parts) <= set(module_set.parts) else None
    )


def tabulate(module_sets: Mapping[str, ModuleSet]) -> pd.DataFrame:
    """One line per published figure, with each set's mean and standard deviation in C MuJoCo."""
    lines = []
    for row in ROWS:
        setups = {column: setup_for(row, module_set) for column, module_set in module_sets.items()}
        trials = row.trials(row.task)
        values = {column: measure(*setup, trials) for column, setup in setups.items() if setup}
        for metric, published in zip(row.metrics, row.published, strict=True):
            line = {"table": row.table, "case": row.case, "metric": metric, "published": published}
            for column, measured in values.items():
                line |= {column: measured[metric].mean(), f"{column} s.d.": measured[metric].std()}
            lines.append(line)
    return pd.DataFrame(lines)
