"""Figures that summarise many runs."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ctrnn_synergies.plots.figures import INK, new_figure, plain

_ERROR = "error on held-out trials"
_MAX_PANELS, _MAX_LABELLED_CELLS = 15, 100


def _colour(number: int) -> Any:
    return colormaps["tab20"]((2 * number + number // 10) % 20)


def _bands(axes: Axes, lines: Mapping[str, Sequence[Any]]) -> None:
    """Each line is its x values, then a middle, a lower and an upper curve."""
    for number, (label, (x, *bands)) in enumerate(lines.items()):
        middle, low, high = np.where(np.isfinite(bands), bands, np.nan)
        axes.plot(x, middle, color=_colour(number), label=plain(label))
        axes.fill_between(x, low, high, color=_colour(number), alpha=0.15, linewidth=0)


def _band_meaning(interval: str) -> str:
    return "median and " + ("range" if interval == "range" else f"its {interval} interval")


def curves(lines: Mapping[str, Sequence[Any]], x_label: str, interval: str) -> Figure:
    figure = new_figure(f"Champion's validation error: {_band_meaning(interval)}", 9, 4.5)
    axes = figure.subplots()
    _bands(axes, lines)
    axes.set(xlabel=x_label, ylabel="error")
    figure.legend(loc="outside right center", fontsize="small", frameon=False)
    return figure


def _ticks(values: Sequence[Any]) -> tuple[range, list[str]]:
    return range(len(values)), [f"{x:g}" if isinstance(x, float) else plain(x) for x in values]


def _strips(axes: Axes, groups: Mapping[Any, Sequence[float]]) -> None:
    for place, values in enumerate(groups.values()):
        spread = np.linspace(-0.15, 0.15, len(values) + 2)[1:-1]
        axes.plot(place + spread, values, "o", color=INK, alpha=0.6, markersize=4)
        axes.hlines(np.median(values), place - 0.25, place + 0.25, color="black")
    axes.set_xticks(*_ticks(list(groups)))
    axes.set_ylabel(_ERROR)


def _grid(axes: Axes, table: pd.DataFrame, across: str, up: str) -> Any:
    medians = table.pivot_table("error", index=up, columns=across, aggfunc="median")
    image = axes.imshow(medians, origin="lower", aspect="auto", cmap="viridis_r")
    axes.set_xticks(*_ticks(list(medians.columns)))
    axes.set_yticks(*_ticks(list(medians.index)))
    for (row, column), value in np.ndenumerate(
        medians if medians.size <= _MAX_LABELLED_CELLS else []
    ):
        shade = "white" if image.norm(value) > 0.5 else "black"
        axes.text(column, row, f"{value:.3g}", ha="center", va="center", color=shade)
    return image


def heat_maps(table: pd.DataFrame, keys: Sequence[str], sampled: Sequence[str]) -> Figure:
    """The median error for each pair of swept settings, or each run's for a single setting."""
    pairs = list(itertools.combinations(keys, 2))[:_MAX_PANELS] or [(keys[0], "")]
    columns, rows = min(len(pairs), 3), -(-len(pairs) // 3)
    figure = new_figure(f"Median {_ERROR}, lower is better", 1 + 4.2 * columns, 0.5 + 3.4 * rows)
    for number, (across, up) in enumerate(pairs, 1):
        axes = figure.add_subplot(rows, columns, number)
        if not up and across in sampled:
            axes.plot(table[across], table["error"], "o", color=INK)
        elif not up:
            _strips(axes, dict(iter(table.groupby(across)["error"])))
        elif {across, up} & set(sampled) or table["error"].isna().all():
            medians = table.groupby([across, up], as_index=False)["error"].median()
            dots = axes.scatter(medians[across], medians[up], c=medians["error"], cmap="viridis_r")
            figure.colorbar(dots, ax=axes)
        else:
            figure.colorbar(_grid(axes, table, across, up), ax=axes)
        for key, scale in ((across, axes.set_xscale), (up, axes.set_yscale)):
            if key in sampled and 0 < 10 * table[key].min() <= table[key].max():
                scale("log")
        axes.set(xlabel=plain(across), ylabel=plain(up) or _ERROR)
    return figure


def comparison(
    title: str,
    curves: pd.DataFrame,
    errors: Mapping[str, Sequence[float]],
    threshold: float,
    chances: Mapping[str, tuple[np.ndarray, np.ndarray]],
) -> Figure:
    """Each arm's error against the steps spent, its final errors, and its chance of success."""
    figure = new_figure(title, 11, 8)
    panels = figure.subplot_mosaic("AA;BC", height_ratios=(3, 2), width_ratios=(3, 2))
    top, left, right = map(panels.__getitem__, "ABC")
    columns = ["steps", "error", "error_low", "error_high"]
    _bands(top, {arm: x[columns].to_numpy().T for arm, x in curves.groupby("arm", sort=False)})
    top.set(xscale="log", xlabel="simulated steps, with stage one's", ylabel=_ERROR)
    top.set_title(_band_meaning(curves["interval"].iloc[0]), fontsize="small")
    top.legend(frameon=False, fontsize="small", loc="lower left")
    _strips(left, {textwrap.fill(arm, 11): values for arm, values in errors.items()})
    left.tick_params(axis="x", labelsize="x-small")
    is_positive = threshold > 0 and not (curves["error_low"] <= 0).any()
    for axes in (top, left):
        axes.axhline(threshold, color="grey", linestyle="--", linewidth=1)
        axes.set_yscale("log" if is_positive else "linear")
    end = max(costs.max() for costs, _ in chances.values())
    for number, (costs, chance) in enumerate(chances.values()):
        x, y = np.r_[0, costs, end] / 1e6, np.r_[0, chance, chance[-1]]
        right.step(x, y, where="post", color=_colour(number))
    right.set(xlabel="million simulated steps", ylabel="share of runs that have succeeded")
    right.set_ylim(-0.03, 1.03)
    return figure


def series(title: str, summary: pd.DataFrame, threshold: float) -> Figure:
    """For each lesson: its cost, its error once learnt, and its error after the last lesson."""
    figure = new_figure(f"{title}, {_band_meaning(summary['interval'].iloc[0])}", 12, 4.4)
    labels = {
        "cost": "steps until success, with stage one in the first",
        "error": "held-out error, just after the lesson",
        "final_error": "held-out error, after the last lesson",
    }
    panels = figure.subplots(1, len(labels))
    panels[2].sharey(panels[1])
    for axes, (name, label) in zip(panels, labels.items(), strict=True):
        columns = ["lesson", name, f"{name}_low", f"{name}_high"]
        arms = summary.groupby("arm", sort=False)
        _bands(axes, {arm: x[columns].to_numpy(float).T for arm, x in arms})
        scale = "log" if (summary[f"{name}_low"] > 0).all() else "linear"
        axes.set(xlabel="lesson", ylabel=label, xticks=summary["lesson"].unique(), yscale=scale)
        if name != "cost":
            axes.axhline(threshold, color="grey", linestyle="--", linewidth=1)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure
