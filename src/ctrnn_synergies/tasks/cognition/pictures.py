"""What a champion of each task does."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from ctrnn_synergies import rollout
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.plots import figures
from ctrnn_synergies.plots.figures import ACCENT, FAINT, INK
from ctrnn_synergies.rollout.chosen import Rows, trial_grid
from ctrnn_synergies.studies import scoring
from ctrnn_synergies.studies.results import fresh_trials

if TYPE_CHECKING:
    from ctrnn_synergies.tasks.cognition.categorical import Categorical
    from ctrnn_synergies.tasks.cognition.one_leg import OneLeg
    from ctrnn_synergies.tasks.cognition.relational import Relational

_CURVE_POINTS, _MAP_POINTS, _WALKING_STEPS = 200, 31, 2000


def _signals(task: rollout.Task, controller: Controller, rows: Rows | int) -> dict[str, Any]:
    return rollout.record(task, controller, fresh_trials(task, rows), engine="mujoco")[1].signals


def _final_distances(task: rollout.Task, controller: Controller, rows: Rows) -> np.ndarray:
    return scoring.measure(task, controller, fresh_trials(task, rows))["distance"]


def _draw_paths(
    axes: Axes, signals: dict[str, Any], catches: np.ndarray, names: tuple[str, str]
) -> None:
    places = signals["position"] - signals.get("offset", 0)
    for time, place, catch in zip(signals["time"], places, catches, strict=True):
        axes.plot(time, place, color=(ACCENT, INK)[catch], linewidth=0.8, label=names[not catch])
    axes.set(xlabel="time", ylabel="agent's place, to the right of the object")


def of_categorical(task: "Categorical", controller: Controller, title: str, folder: Path) -> Path:
    figure, names = figures.new_figure(title, 10, 4.4), ("circle: catch", f"{task.avoid}: avoid")
    paths, curves = figure.subplots(1, 2)
    offsets = functools.partial(np.linspace, -task.max_offset, task.max_offset)
    signals = _signals(task, controller, trial_grid(is_circle=[1, 0], offset=offsets(12)))
    _draw_paths(paths, signals, signals["is_circle"][:, 0].astype(int), names)
    rows = trial_grid(is_circle=[1, 0], offset=offsets(_CURVE_POINTS))
    distances = _final_distances(task, controller, rows).reshape(2, -1)
    for line, colour in zip(distances, (INK, ACCENT), strict=True):
        curves.plot(offsets(_CURVE_POINTS), line, color=colour)
    curves.set(xlabel="object's offset", ylabel="final distance")
    figures.add_legend(figure)
    return figures.save(figure, folder / "catches.png")


def of_relational(task: "Relational", controller: Controller, title: str, folder: Path) -> Path:
    figure = figures.new_figure(title, 10, 4.6)
    paths, chart = figure.subplots(1, 2)
    sizes = functools.partial(np.linspace, task.min_size, task.max_size)
    pairs = trial_grid(first_size=sizes(6), second_size=sizes(6))
    signals = _signals(task, controller, [x for x in pairs if x["first_size"] != x["second_size"]])
    catches = (signals["second_size"] < signals["first_size"])[:, 0].astype(int)
    _draw_paths(paths, signals, catches, ("second is smaller: catch", "second is larger: avoid"))
    fine = sizes(_MAP_POINTS)
    distances = _final_distances(task, controller, trial_grid(second_size=fine, first_size=fine))
    cells = chart.pcolormesh(
        fine, fine, distances.reshape(len(fine), -1), cmap="RdBu_r", vmin=0, vmax=45
    )
    chart.plot(fine, fine, color="black", linewidth=1, label="equal sizes")
    chart.set(xlabel="first circle's size", ylabel="second circle's size", aspect="equal")
    figure.colorbar(cells, label="final distance", extend="max")
    figures.add_legend(figure)
    return figures.save(figure, folder / "catches.png")


def of_walking(task: "OneLeg", controller: Controller, title: str, folder: Path) -> Path:
    figure = figures.new_figure(title, 9, 4.6)
    signals = {name: x[0, :_WALKING_STEPS] for name, x in _signals(task, controller, 1).items()}
    time, is_down = signals["time"], signals["is_down"] > 0
    lines = {
        "body's speed": signals["speed"],
        "leg's angle, in degrees": np.degrees(signals["angle"]),
    }
    for axes, (label, line) in zip(figure.subplots(2, sharex=True), lines.items(), strict=True):
        band = {"transform": axes.get_xaxis_transform(), "color": FAINT, "linewidth": 0}
        axes.fill_between(time, 0, 1, is_down, alpha=0.4, label="foot down", **band)
        axes.plot(time, line, color=INK)
        axes.set_ylabel(label)
    axes.set_xlabel("time")
    figures.add_legend(figure)
    return figures.save(figure, folder / "gait.png")
