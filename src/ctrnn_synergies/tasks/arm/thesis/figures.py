"""The counterparts of the thesis's Figures 7 to 16. Every path is simulated in C MuJoCo."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ctrnn_synergies.plots.figures import ACCENT, INK, new_figure
from ctrnn_synergies.plots.learning import draw_fitness
from ctrnn_synergies.tasks.arm import workspace
from ctrnn_synergies.tasks.arm.body import Arm
from ctrnn_synergies.tasks.arm.line import LENGTH_PER_STEP
from ctrnn_synergies.tasks.arm.pen_paths import PenPaths, draw_pen_paths, trace_pen
from ctrnn_synergies.tasks.arm.sequence import Sequence
from ctrnn_synergies.tasks.arm.shapes import Diagonal
from ctrnn_synergies.tasks.arm.stroke import Stroke
from ctrnn_synergies.tasks.arm.thesis.module_sets import BEST, STROKES, THESIS, ModuleSet, Setup
from ctrnn_synergies.tasks.arm.thesis.rotation import Comparison

ModuleSets = Mapping[str, ModuleSet]


def _panels(title: str, rows: int, columns: int) -> tuple[Figure, Any]:
    figure = new_figure(title, 4.4 * columns, 0.4 + 3 * rows)
    return figure, figure.subplots(rows, columns, squeeze=False)


def _draw(axes: Axes, label: str, setup: Setup, trials: Any = None) -> PenPaths:
    paths = trace_pen(*setup, trials)
    draw_pen_paths(axes, setup.task, paths)
    axes.set_title(label, fontsize="medium")
    return paths


def _gallery(title: str, module_sets: ModuleSets, cases: Mapping[str, tuple[Any, ...]]) -> Figure:
    """One row per module set, and one column per case: a task, then the parts that act in it."""
    figure, grid = _panels(title, len(module_sets), len(cases))
    for row, (column, module_set) in zip(grid, module_sets.items(), strict=True):
        for axes, (case, (task, *parts)) in zip(row, cases.items(), strict=True):
            _draw(axes, f"{case}: {column}", module_set.setup(task, *parts))
    return figure


def _strokes(*parts: str) -> dict[str, tuple[Any, ...]]:
    return {part: (Stroke(direction=STROKES[part[0]]), part) for part in parts}


def _difficulty(module_set: ModuleSet) -> Figure:
    figure, ((left, right),) = _panels("Figure 7: why a stroke is hard to evolve", 1, 2)
    starts, posture_at = workspace.grid_starts(np.array([(0, 0), (-0.5, 0)])), Arm().posture_at
    postures, moves = jax.vmap(lambda at: jax.jvp(posture_at, [at], [jnp.array([-1.0, 0])]))(starts)
    left.quiver(*np.transpose(postures), *np.transpose(moves), color=INK, angles="xy")
    left.set(xlabel="shoulder angle", ylabel="elbow angle", title="joint motion that draws left")
    draw_fitness(right, module_set.parts["L"].history)
    right.set_title(f"L: {THESIS}")
    return figure


def _rotation(comparisons: Mapping[str, Comparison]) -> Figure:
    title = "Figure 9: L in the normal world (blue), and turned by 45 degrees and back (red)"
    figure, (row,) = _panels(title, 1, len(comparisons))
    for axes, (name, comparison) in zip(row, comparisons.items(), strict=True):
        for paths, colour, width in (
            (comparison.straight, INK, 2),
            (comparison.turned_back, ACCENT, 1),
        ):
            axes.plot(*paths.T, color=colour, linewidth=width)
        axes.set(aspect="equal", title=f"{name}: ends {comparison.difference:.3f} apart")
    return figure


def _draw_signals(axes: Axes, paths: PenPaths, names: tuple[str, ...], speed: bool = True) -> None:
    """The first trial's signals against time."""
    if speed:
        steps = np.linalg.norm(np.diff(paths.hand[0], axis=0), axis=1)
        axes.plot(steps / LENGTH_PER_STEP, color="black", label="pen speed / nominal")
    for name in names:
        axes.plot(paths.moments.signals[name][0], label=name)
    axes.set_xlabel("step")
    axes.legend(frameon=False, fontsize="small")


def _speeds(module_sets: ModuleSets) -> Figure:
    figure, grid = _panels(
        "Figure 11: the speed of L under rectangular signals", len(module_sets), 2
    )
    for row, (column, module_set) in zip(grid, module_sets.items(), strict=True):
        setup = module_set.setup(Stroke(direction="left"), "L")
        for axes, length in zip(row, (1.0, 3.0), strict=True):
            trial = setup.task.trial_from(jnp.array([1.5, 2.0]), length)
            _draw_signals(
                axes, trace_pen(*setup, jax.tree.map(lambda x: x[None], trial)), ("left",)
            )
            axes.set_title(f"length {length:g}: {column}", fontsize="medium")
    return figure


def _coordinator_fitness(module_set: ModuleSet) -> Figure:
    figure, (row,) = _panels(f"Figure 14: evolving the coordinators, {THESIS}", 1, 2)
    for axes, part in zip(row, ("C1", "C2"), strict=True):
        draw_fitness(axes, module_set.parts[part].history)
        axes.set_title(part)
    return figure


def _coordinator(
    title: str, module_sets: ModuleSets, task: Any, part: str, names: tuple[str, ...]
) -> Figure:
    figure, grid = _panels(title, len(module_sets), 2)
    for (left, right), (column, module_set) in zip(grid, module_sets.items(), strict=True):
        paths = _draw(right, f"{part}: {column}", module_set.setup(task, part))
        _draw_signals(left, paths, (*task.needs, *names), speed=not names)
    return figure


def all_figures(
    module_sets: ModuleSets, rotation: Mapping[str, Comparison]
) -> Iterator[tuple[int, Figure]]:
    two = {column: module_sets[column] for column in (THESIS, BEST)}
    down, together = Stroke(direction="down"), Diagonal(hand_coded=True)
    company = {"D alone": (down, "D"), "D with all five": (down, "D", "U", "L", "R", "P")}
    pairs = {
        "R + U": (dataclasses.replace(together, side="right"), "R", "U"),
        "L' + U'": (together, "L'", "U'"),
    }
    yield 7, _difficulty(module_sets[THESIS])
    yield 8, _gallery("Figure 8: the four strokes", module_sets, _strokes(*STROKES))
    yield 9, _rotation(rotation)
    yield 10, _gallery("Figure 10: strokes without pen friction", module_sets, _strokes("U'", "L'"))
    yield 11, _speeds(module_sets)
    yield 12, _gallery("Figure 12: a stroke among idle modules", two, company)
    yield 13, _gallery("Figure 13: two strokes signalled together", two, pairs)
    yield 14, _coordinator_fitness(module_sets[THESIS])
    yield 15, _coordinator("Figure 15: the diagonal", two, Diagonal(), "C2", ())
    yield 16, _coordinator("Figure 16: the sequence", two, Sequence(), "C1", ("target_distance",))
