"""Where a robot fetches from, and how it walks."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ctrnn_synergies.plots.figures import ACCENT, INK, new_figure, plain
from ctrnn_synergies.tasks.legged import courses


def _draw_map(axes: Axes, rows: Mapping[str, str], paths: Mapping[str, np.ndarray]) -> None:
    fetched = np.array([[mark == "#" for mark in row] for row in rows.values()])
    ahead, left = np.moveaxis(courses.grid(), -1, 0)
    axes.pcolormesh(left, ahead, fetched, cmap=ListedColormap(["#f3f3f3", ACCENT]), vmin=0, vmax=1)
    limits = {"xlim": axes.get_xlim()[::-1], "ylim": axes.get_ylim()}
    for (name, course), dashes in zip(paths.items(), ("-", "--", "-.", ":"), strict=False):
        first, *_ = axes.plot(course[..., 1], course[..., 0], dashes, color=INK, linewidth=1.2)
        first.set_label(plain(name))
    axes.set(aspect="equal", xlabel="metres to the left", ylabel="metres ahead", **limits)


def generalisation_maps(
    title: str, maps: Mapping[str, Mapping[str, str]], paths: Mapping[str, np.ndarray]
) -> Figure:
    """Each map is the one in a `fetch` evaluation. The schedules are drawn over it."""
    columns = min(len(maps), 2)
    rows = -(-len(maps) // columns)
    figure = new_figure(title, 6 * columns + 1, 3.6 * rows + 0.3)
    for place, (label, marks) in enumerate(maps.items(), 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_map(axes, marks, paths)
        axes.set_title(plain(label), fontsize="small")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def footfalls(title: str, feet: Sequence[str], down: np.ndarray, timestep: float) -> Figure:
    """`down` is [step, foot]."""
    figure = new_figure(title, 9, 1.2 + 0.35 * len(feet))
    axes = figure.subplots()
    for row, contacts in enumerate(down.T):
        spells = np.flatnonzero(np.diff(np.r_[0, contacts, 0])).reshape(-1, 2) * timestep
        axes.broken_barh([(a, b - a) for a, b in spells], (row - 0.35, 0.7), color=INK)
    axes.set_yticks(range(len(feet)), [x.removesuffix("_foot").replace("_", " ") for x in feet])
    axes.set(xlabel="seconds; a bar is a foot on the floor", ylim=(len(feet) - 0.5, -0.5))
    return figure
