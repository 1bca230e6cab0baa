"""What the pen left on the paper, as a page or as a film."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ctrnn_synergies.plots import figures
from ctrnn_synergies.plots.films import save_frames
from ctrnn_synergies.tasks.arm.body import SEGMENT

_INCHES_PER_CAPITAL, _MAX_INCHES, _MARGIN = 0.7, 30.0, 0.4
_FRAMES, _PIXELS_PER_UNIT, _VIEW = 200, 90, np.array([(-3.6, 3.6), (3.6, -0.6)])


def save_page(ink: Sequence[np.ndarray], size: float, title: str, path: Path) -> Path:
    """The title goes into the file's metadata, so that the page holds nothing but ink."""
    lines = [np.vstack([line[::3], line[-1:]]) / size for line in ink]
    points = np.vstack(lines or [np.zeros((1, 2))])
    low, high = points.min(axis=0) - _MARGIN, points.max(axis=0) + _MARGIN
    scale = min(_INCHES_PER_CAPITAL, _MAX_INCHES / (high - low).max())
    figure = Figure(figsize=tuple(scale * (high - low)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.add_collection(
        LineCollection(
            lines, colors=figures.INK, linewidths=3 * scale, capstyle="round", joinstyle="round"
        ),
        autolim=False,
    )
    axes.set_axis_off()
    return figures.save(figure, path, metadata={"Title": title} if title else None)


def save_film(steps: pd.DataFrame, paper: np.ndarray, path: Path) -> Path:
    """The arm from above, sped up, with the paper where it lies at each moment."""
    hand, down = steps[["x", "y"]].to_numpy(), steps["pen_down"].to_numpy(bool)
    ink = (hand - paper)[down][:: max(1, down.sum() // 100_000)]
    written = np.cumsum(down) * len(ink) // max(down.sum(), 1)

    def pixels(points: np.ndarray) -> list[float]:
        return ((points - _VIEW[0]) * (1, -1) * _PIXELS_PER_UNIT).ravel().tolist()

    def frames() -> Iterator[Image.Image]:
        width, height = map(int, pixels(_VIEW[1]))
        for now in np.linspace(0, len(hand) - 1, _FRAMES).astype(int):
            image = Image.new("P", (width, height), (255, 255, 255))
            pen, shoulder = ImageDraw.Draw(image), steps["shoulder"].iloc[now]
            elbow = SEGMENT * np.array([np.cos(shoulder), np.sin(shoulder)])
            pen.line(pixels(np.array([(0, 0), elbow, hand[now]])), figures.FAINT, 9, "curve")
            for thickening in np.ndindex(2, 2):
                dots = ink[: written[now]] + paper[now] + np.array(thickening) / _PIXELS_PER_UNIT
                pen.point(pixels(dots), figures.INK)
            tip = pixels(hand[now] + [(-0.05, 0.05), (0.05, -0.05)])
            pen.ellipse(tip, figures.ACCENT if down[now] else None, figures.ACCENT)
            yield image

    return save_frames(frames(), path, 0.05)
