"""Lay text or a user's polylines out on paper, and decide where the paper lies under the arm."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.tasks.arm.writing.font import glyph

MAX_CHARACTERS, MAX_POINTS = 2000, 100_000
MAX_FIGURE = 1.7  # the width or height of one character or drawing that the arm can reach
_LINE_SPACING = 1.7  # capital heights
_NEAREST, _HALF_WIDTH = 1.3, 2.4  # of the part of the table that is written on
_FURTHEST_RADIUS, _STEADIEST = 3.4, 1.9
# What word processors and phones put in place of the keys that were typed.
_AS_TYPED = str.maketrans(
    {"\u2018": "'", "\u2019": "'", "\u201c": '"', "\u201d": '"', "\u2026": "..."}
    | {"\u2013": "-", "\u2014": "--", "\u00a0": " "}
)


class Mark(NamedTuple):
    """One character or drawing."""

    label: str
    strokes: list[np.ndarray]  # on the paper
    paper: np.ndarray  # where the paper's origin lies on the table meanwhile


def _lines(text: str, columns: float, font: str) -> Iterator[str]:
    """Wrapped at spaces, to a width in capital heights."""
    for paragraph in text.expandtabs(4).replace("\r\n", "\n").replace("\r", "\n").split("\n"):
        line = ""
        for character in paragraph:
            line += character
            if sum(glyph(x, font).width for x in line) > columns and character != " ":
                head, _, tail = (
                    line.rpartition(" ") if " " in line.strip() else (line[:-1], "", character)
                )
                yield head
                line = tail
        yield line


def from_text(text: str, size: float, columns: float, font: str = "print") -> list[Mark]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"The text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}.")
    figures = []
    for row, line in enumerate(_lines(text.translate(_AS_TYPED), columns, font)):
        left = 0.0
        for character in line:
            strokes, width = glyph(character, font)
            if strokes:
                corner = np.array([left, -_LINE_SPACING * row])
                figures.append((character, [size * (corner + x) for x in strokes]))
            left += width
    return _on_the_table(figures)


def from_polylines(polylines: Sequence[ArrayLike], size: float) -> list[Mark]:
    """One drawing, whose unit is `size`."""
    try:
        strokes = [size * np.array(line, float) for line in polylines]
    except (TypeError, ValueError) as error:
        raise InputError(f"Polylines are lists of [x, y] points: {error}.") from None
    for number, line in enumerate(strokes):
        if line.ndim != 2 or line.shape[1] != 2 or not len(line) or not np.isfinite(line).all():
            raise InputError(f"Polyline {number} is not a list of finite [x, y] points.")
    if sum(map(len, strokes)) > MAX_POINTS:
        raise InputError(f"The polylines have more than the limit of {MAX_POINTS:,} points.")
    return _on_the_table([("drawing", strokes)] if strokes else [])


def _on_the_table(figures: Sequence[tuple[str, list[np.ndarray]]]) -> list[Mark]:
    """The paper stays still for as many figures as the arm can reach, centred before it."""
    if not figures:
        raise InputError("There is nothing to write.")
    sheets: list[list[tuple[str, list[np.ndarray]]]] = []
    for label, strokes in figures:
        extent = np.ptp(np.vstack(strokes), axis=0)
        if extent.max() > MAX_FIGURE:
            raise InputError(
                f"{label!r} would be {extent.max():.3g} units across, and the arm can reach "
                f"{MAX_FIGURE}. Choose a smaller size."
            )
        if not sheets or _paper_for([*sheets[-1], (label, strokes)]) is None:
            sheets.append([])
        sheets[-1].append((label, strokes))
    papers = map(_paper_for, sheets)
    return [Mark(*x, paper) for sheet, paper in zip(sheets, papers, strict=True) for x in sheet]


def _paper_for(figures: Sequence[tuple[str, list[np.ndarray]]]) -> np.ndarray | None:
    points = np.vstack([line for _, strokes in figures for line in strokes])
    low, (width, height) = points.min(axis=0), np.ptp(points, axis=0)
    room = np.sqrt(max(_FURTHEST_RADIUS**2 - (width / 2) ** 2, 0)) - height
    fits = width <= 2 * _HALF_WIDTH and room >= _NEAREST
    return np.array([-width / 2, min(room, _STEADIEST)]) - low if fits else None
