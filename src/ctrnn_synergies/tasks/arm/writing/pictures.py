"""What the pen left on the paper, as a page or as a film."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image, ImageColor, ImageDraw

from ctrnn_synergies.plots import figures
from ctrnn_synergies.plots.films import save_frames
from ctrnn_synergies.tasks.arm.body import SEGMENT

_INCHES_PER_CAPITAL, _MAX_INCHES, _MARGIN = 0.7, 30.0, 0.4
_FRAMES, _PIXELS_PER_UNIT, _FILM_MARGIN, _STEPS_PER_POINT = 160, 120, 0.2, 8
_FINER = 3  # frames are drawn this much larger, and then reduced
_ARM = "#dddddd"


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
    shoulder = steps["shoulder"].to_numpy()
    elbow = SEGMENT * np.c_[np.cos(shoulder), np.sin(shoulder)]
    seen = np.vstack([hand, elbow, (0, 0)])
    low, high = seen.min(axis=0) - _FILM_MARGIN, seen.max(axis=0) + _FILM_MARGIN
    size = np.ceil((high - low) * _PIXELS_PER_UNIT).astype(int)
    runs = np.split(np.arange(len(down)), 1 + np.flatnonzero(np.diff(down)))
    lines = [np.r_[run[::_STEPS_PER_POINT], run[-1]] for run in runs if down[run[0]]]
    ink, palette = hand - paper, _palette()

    def pixels(points: ArrayLike) -> list[float]:
        from_corner = (np.asarray(points) - (low[0], high[1])) * (1, -1)
        return (from_corner * _PIXELS_PER_UNIT * _FINER).ravel().tolist()

    def frame(now: int) -> Image.Image:
        image = Image.new("RGB", tuple(size * _FINER), "white")
        pen = ImageDraw.Draw(image)

        def disc(centre: ArrayLike, radius: float, fill: str, rim: str) -> None:
            corners = np.add(centre, [(-radius, radius), (radius, -radius)])
            pen.ellipse(pixels(corners), fill, rim, 2 * _FINER)

        pen.line(pixels([(0, 0), elbow[now], hand[now]]), _ARM, 12 * _FINER, "curve")
        for joint in ((0, 0), elbow[now]):
            disc(joint, 0.09, "white", figures.FAINT)
        for line in (x for x in lines if x[0] < now):
            points = ink[np.minimum(line, now)] + paper[now]
            if points[:, 0].max() > low[0] and points[:, 1].min() < high[1]:
                pen.line(pixels(points), figures.INK, 2 * _FINER, "curve")
        disc(hand[now], 0.05, figures.ACCENT if down[now] else "white", figures.ACCENT)
        return image.reduce(_FINER).quantize(palette=palette, dither=Image.Dither.NONE)

    return save_frames(map(frame, np.linspace(0, len(hand) - 1, _FRAMES).astype(int)), path, 0.05)


def _palette() -> Image.Image:
    """A few shades of each colour keep the file small, and its edges smooth."""
    colours = np.array(
        [ImageColor.getrgb(x) for x in (figures.INK, figures.ACCENT, figures.FAINT, _ARM)]
    )
    palette = Image.new("P", (1, 1))
    palette.putpalette(np.linspace(colours, 255, 4).astype(np.uint8).tobytes())
    return palette
