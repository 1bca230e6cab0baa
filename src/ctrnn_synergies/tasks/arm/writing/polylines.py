"""Geometry of lines that are given by their points."""

from collections.abc import Iterable, Sequence

import numpy as np


def distances_along(line: np.ndarray) -> np.ndarray:
    return np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]


def total_length(lines: Iterable[np.ndarray]) -> float:
    return float(sum(distances_along(line)[-1] for line in lines))


def points_at(line: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The points at these shares of the line's length."""
    along = distances_along(line)
    return np.stack([np.interp(shares * along[-1], along, axis) for axis in line.T], axis=1)


def mean_distance(ink: Sequence[np.ndarray], wanted: Sequence[np.ndarray], spacing: float) -> float:
    """From the ink to the wanted lines and back again, each averaged over its length."""
    from scipy.spatial import KDTree  # a slow import

    def dots(lines: Sequence[np.ndarray]) -> np.ndarray:
        counts = (2 + int(distances_along(line)[-1] / spacing) for line in lines)
        return np.vstack(
            [points_at(x, np.linspace(0, 1, n)) for x, n in zip(lines, counts, strict=True)]
        )

    if not ink:
        return np.inf
    a, b = dots(ink), dots(wanted)
    return float(KDTree(b).query(a)[0].mean() + KDTree(a).query(b)[0].mean()) / 2
