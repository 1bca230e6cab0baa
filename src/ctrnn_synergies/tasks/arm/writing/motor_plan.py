"""Turn strokes into a point that moves, after Grossberg and Paine: where the pen should be when.

Between two corners its speed rises, stays, and falls again.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ctrnn_synergies.configuration import MAX_COUNT
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.writing import polylines
from ctrnn_synergies.tasks.arm.writing.page import Mark

CORNER = np.radians(55)  # a sharper turn is made from a standstill
RAMP = 70  # steps to reach full speed
_DWELL, _LIFT, _HOVER, _DROP = 20, 25, 30, 40  # steps: after a stroke, and around a carry
_SETTLING = 150  # networks twitch as they leave their first states, which must leave no ink
_BLIND_HOVER = 300  # for the positioning synergy to arrive by itself
_CARRYING_SPEED = 0.8


class Plan(NamedTuple):
    """One row per step, in the arm's coordinates."""

    point: np.ndarray
    carrying: np.ndarray  # whether the pen should be lifted
    mark: np.ndarray


def travelled(steps: Any, length: Any, speed: Any) -> Any:
    """How far the point is along a line, so many steps after it set out. NumPy or JAX."""

    def after_starting(steps: Any) -> Any:
        share = (steps / RAMP).clip(0, 1)
        return RAMP * share**3 * (1 - share / 2) + (steps - RAMP).clip(0)

    pace = speed * LENGTH_PER_STEP
    return pace * (after_starting(steps) - after_starting(steps - length / pace))


def _pieces(line: np.ndarray) -> Iterator[np.ndarray]:
    line = line[np.r_[True, np.diff(line, axis=0).any(axis=1)]]
    sides = np.diff(line, axis=0) @ [1, 1j]
    corners = 1 + np.flatnonzero(np.abs(np.angle(sides[1:] / sides[:-1])) > CORNER)
    for first, last in zip((0, *corners), (*corners, len(line) - 1), strict=True):
        yield line[first : last + 1]


def _along(piece: np.ndarray, speed: float) -> np.ndarray:
    length = max(polylines.distances_along(piece)[-1], 1e-12)
    steps = np.arange(RAMP + length / (speed * LENGTH_PER_STEP)) + 1
    return polylines.points_at(piece, travelled(steps, length, speed) / length)


def make_plan(marks: Sequence[Mark], speed: float, *, is_blind: bool = False) -> Plan:
    """`speed` is the share of a full signal's. The pen starts above the first stroke's start."""
    parts: list[Plan] = []
    steps = 0

    def add(points: np.ndarray, mark: int, *, carrying: bool = False) -> None:
        nonlocal steps
        if (steps := steps + len(points)) > MAX_COUNT:
            raise InputError(f"This would take more than the limit of {MAX_COUNT:,} steps.")
        parts.append(Plan(points, np.full(len(points), carrying), np.full(len(points), mark)))

    def wait(count: int, *, carrying: bool = False) -> None:
        add(parts[-1].point[-1:].repeat(count, 0), parts[-1].mark[0], carrying=carrying)

    add((marks[0].strokes[0][:1] + marks[0].paper).repeat(_SETTLING, 0), 0, carrying=True)
    wait(_DROP)
    for number, mark in enumerate(marks):
        for line in (stroke + mark.paper for stroke in mark.strokes):
            here, paper = parts[-1].point[-1], marks[parts[-1].mark[0]].paper
            if np.linalg.norm(line[0] - here) > 1e-6 or (paper != mark.paper).any():
                wait(_DWELL)
                wait(_LIFT, carrying=True)
                add(_along(np.array([here, line[0]]), _CARRYING_SPEED), number, carrying=True)
                wait(_BLIND_HOVER if is_blind else _HOVER, carrying=True)
                wait(_DROP)
            for piece in _pieces(line):
                add(_along(piece, speed), number)
    wait(_DWELL)
    return Plan(*map(np.concatenate, zip(*parts, strict=True)))
