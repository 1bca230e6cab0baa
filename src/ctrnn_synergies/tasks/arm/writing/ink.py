"""What the arm wrote: its ink, its errors, and its files."""

import dataclasses
import functools
import reprlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.plots import films
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.tasks.arm.writing import page, polylines

_SUFFIXES = (".png", ".svg", *films.SUFFIXES, ".csv")


@dataclasses.dataclass(frozen=True)
class Writing:
    """What `write` returns: the arm's `steps` as a table, each glyph's `errors`, and `save`."""

    title: str
    size: float
    marks: list[page.Mark]
    # One row per step, in the arm's coordinates: the state, then the commands that lead on.
    steps: pd.DataFrame
    mark_of_step: np.ndarray

    def __repr__(self) -> str:
        return f"Writing({reprlib.repr(self.title)}, steps={len(self.steps)})"

    @functools.cached_property
    def paper(self) -> np.ndarray:
        """Where the paper's origin lies in each step."""
        return np.array([mark.paper for mark in self.marks])[self.mark_of_step]

    def ink(self) -> Iterator[tuple[int, np.ndarray]]:
        """Every line that the pen left on the paper, with the number of its mark."""
        points = self.steps[["x", "y"]].to_numpy() - self.paper
        owners = np.where(self.steps["pen_down"], self.mark_of_step, -1)
        cuts = 1 + np.flatnonzero(np.diff(owners))
        for first, line in zip((0, *cuts), np.split(points, cuts), strict=True):
            if owners[first] >= 0:
                yield owners[first], line

    @functools.cached_property
    def errors(self) -> pd.Series:
        """For each character: the mean distance between ink and glyph, both ways, over `size`."""
        lines: list[list[np.ndarray]] = [[] for _ in self.marks]
        for number, line in self.ink():
            lines[number].append(line)
        distances = [
            polylines.mean_distance(ink, mark.strokes, spacing=self.size / 1000)
            for ink, mark in zip(lines, self.marks, strict=True)
        ]
        return pd.Series(distances, [mark.label for mark in self.marks]) / self.size

    @property
    def excess_ink(self) -> float:
        """By what share the ink is longer than the glyphs. A tremor shows here, not in `errors`."""
        wanted = polylines.total_length(line for mark in self.marks for line in mark.strokes)
        return (
            polylines.total_length(line for _, line in self.ink()) / wanted - 1
            if wanted
            else np.nan
        )

    def save(self, path: str | Path) -> Path:
        """To `path`, as PNG, SVG, GIF, MP4 or CSV by its ending."""
        path = checked_path(path)
        if path.suffix.lower() == ".csv":
            write_table(path, self.steps)
            return path
        from ctrnn_synergies.tasks.arm.writing import pictures  # matplotlib is slow to import

        if path.suffix.lower() in films.SUFFIXES:
            return pictures.save_film(self.steps, self.paper, path)
        return pictures.save_page([line for _, line in self.ink()], self.size, self.title, path)


def checked_path(path: str | Path) -> Path:
    path = Path(path)
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Cannot write {path.name!r}. End it in {', '.join(_SUFFIXES)}.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    return path
