"""What the arm drew, over what it should have drawn."""

from typing import Any, NamedTuple

import jax
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Wedge

from ctrnn_synergies import rollout
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.plots.figures import ACCENT, FAINT, INK, new_figure
from ctrnn_synergies.tasks.arm.workspace import INNER_RADIUS, OUTER_RADIUS


class PenPaths(NamedTuple):
    trials: Any
    hand: np.ndarray  # [trial, step, 2]
    pen_is_down: np.ndarray  # [trial, step]
    moments: rollout.Moment


def trace_pen(task: Any, controller: Controller, trials: Any = None) -> PenPaths:
    """Run an arm task's showcase, or the given trials, in C MuJoCo."""
    trials = task.showcase() if trials is None else trials
    _, moments = rollout.record(task, controller, rollout.Trials.of(trials), engine="mujoco")

    def pen(state: Any) -> Any:
        return task.body.hand(state), task.body.pen_is_down(state)

    hand, down = jax.device_get(jax.jit(jax.vmap(jax.vmap(pen)))(moments.body))
    return PenPaths(jax.device_get(trials), hand, down, moments)


def draw_pen_paths(axes: Axes, task: Any, paths: PenPaths) -> None:
    ring = OUTER_RADIUS - INNER_RADIUS
    axes.add_patch(Wedge((0, 0), OUTER_RADIUS, 0, 180, width=ring, color="#f3f3f3", zorder=0))
    outlines = np.asarray(jax.jit(jax.vmap(task.wanted_path))(paths.trials))
    for wanted, hand, down in zip(outlines, paths.hand, paths.pen_is_down, strict=True):
        axes.plot(*wanted.T, color=FAINT, linewidth=4, marker="o" if len(wanted) == 1 else None)
        axes.plot(*np.where(down[:, None], np.nan, hand).T, ":", color=INK, linewidth=0.8, zorder=3)
        axes.plot(*np.where(down[:, None], hand, np.nan).T, color=INK, linewidth=1.3, zorder=3)
        axes.plot(*hand[0], "o", color=ACCENT, markersize=3, zorder=4)
    axes.plot(0, 0, "k+")
    axes.set(aspect="equal", xlabel="x", ylabel="y")


def pen_picture(task: Any, controller: Controller, title: str) -> Figure:
    figure = new_figure(title, 8, 4.8)
    axes = figure.subplots()
    draw_pen_paths(axes, task, trace_pen(task, controller))
    legend = "red: start    blue: the pen in C MuJoCo, dotted while lifted    grey: wanted"
    axes.set_title(legend, fontsize="small")
    return figure
