"""Turn strokes into timed, overlapping signals for the synergies, after Grossberg and Paine.

Between two corners the wanted speed rises and falls in a bell. Its horizontal and vertical parts
are two synergies' signals, so a curve is one of them fading while the other grows.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ctrnn_synergies.configuration import MAX_COUNT
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.writing import polylines
from ctrnn_synergies.tasks.arm.writing.page import Mark

_CORNER = np.radians(55)  # a sharper turn is made from a standstill
_RAMP, _DWELL = 70, 20  # steps: to reach full speed, and at the end of a stroke
_LIFT, _DROP = 25, 40  # steps for the pen to rise and to fall
_TRAVEL, _TRAVEL_PER_UNIT = 380, 80


class Plan(NamedTuple):
    """One row per step, in the arm's coordinates."""

    point: np.ndarray  # where the pen should be, or where it is being carried to
    velocity: np.ndarray  # in units of a full signal's
    carrying: np.ndarray  # the positioning synergy's signal
    drawing: np.ndarray
    mark: np.ndarray


def _pieces(line: np.ndarray) -> Iterator[np.ndarray]:
    line = line[np.r_[True, np.diff(line, axis=0).any(axis=1)]]
    sides = np.diff(line, axis=0) @ [1, 1j]
    corners = 1 + np.flatnonzero(np.abs(np.angle(sides[1:] / sides[:-1])) > _CORNER)
    for first, last in zip((0, *corners), (*corners, len(line) - 1), strict=True):
        yield line[first : last + 1]


def _trace(line: np.ndarray, speed: float) -> Iterator[np.ndarray]:
    for piece in _pieces(line):
        steps = _RAMP + int(polylines.distances_along(piece)[-1] / (speed * LENGTH_PER_STEP))
        from_an_end = np.minimum(np.arange(steps), np.arange(steps)[::-1]) + 0.5
        pace = np.sin(np.pi / 2 * np.minimum(from_an_end / min(_RAMP, steps / 2), 1)) ** 2
        yield polylines.points_at(piece, pace.cumsum() / pace.sum())
    yield np.tile(line[-1], (_DWELL, 1))


def make_plan(marks: Sequence[Mark], speed: float) -> Plan:
    """`speed` is the share of a full signal's. The pen starts on the first stroke's first point."""
    parts: list[Plan] = []
    steps = 0

    def add(
        points: np.ndarray, mark: int, *, carrying: bool = False, drawing: bool = False
    ) -> None:
        nonlocal steps
        if (steps := steps + len(points)) > MAX_COUNT:
            raise InputError(f"This would take more than the limit of {MAX_COUNT:,} steps.")
        velocity = np.diff(points, axis=0, append=points[-1:]) / LENGTH_PER_STEP
        parts.append(
            Plan(points, velocity, *(np.full(len(points), x) for x in (carrying, drawing, mark)))
        )

    for number, mark in enumerate(marks):
        for line in (stroke + mark.paper for stroke in mark.strokes):
            gap = np.linalg.norm(line[0] - parts[-1].point[-1]) if parts else 0
            if gap > 1e-9 or (parts and (marks[parts[-1].mark[0]].paper != mark.paper).any()):
                add(np.tile(parts[-1].point[-1], (_LIFT, 1)), parts[-1].mark[0], carrying=True)
                travel = _TRAVEL + int(_TRAVEL_PER_UNIT * gap)
                add(np.tile(line[0], (travel, 1)), number, carrying=True)
                add(np.tile(line[0], (_DROP, 1)), number)
            add(np.vstack(list(_trace(line, speed))), number, drawing=True)
    return Plan(*map(np.concatenate, zip(*parts, strict=True)))
