"""Motor equivalence: one coordinator writes at other sizes, elsewhere, and with another arm."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.plots import figures
from ctrnn_synergies.rollout import Trials
from ctrnn_synergies.storage.tables import write_table
from ctrnn_synergies.studies import results, scoring
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.arm import pen_paths
from ctrnn_synergies.tasks.arm.letter import Letter

_TRIALS = 64


def _resized(task: Letter, controller: Controller, factor: float) -> tuple[Letter, Controller]:
    """The synergies' speed stays the same, so a slower coordinator writes larger."""
    coordinator = controller.modules["coordinator"]
    slower = factor * coordinator.numbers.time_constants
    changed = {"coordinator": coordinator.with_numbers(time_constants=slower)}
    return configure(task, {"size": factor * task.size}), controller.with_modules(
        controller.modules | changed
    )


@whole_call()
def motor_equivalence(
    source: results.Source = "pretrained:letter-S",
    out: str | Path | None = None,
    *,
    three_joint_synergies: results.Source = "pretrained:blend-three-joint",
) -> pd.DataFrame:
    """A `letter` champion's error in each case, in C MuJoCo. Its weights never change.

    The champion is that of `source`, and the arm with a wrist uses `three_joint_synergies`.
    With `out`, that folder gets equivalence.csv and equivalence.png.
    """
    result = results.load(source)
    task: Any = result.task
    if not isinstance(task, Letter) or "coordinator" not in result.controller.modules:
        raise InputError("Motor equivalence is tested on the coordinator of a `letter` run.")
    controller, others = result.controller, results.load(three_joint_synergies).evolved_modules
    with_wrist = configure(dataclasses.replace(task, attached=others), {"body.joints": 3})
    cases = {
        "as evolved": (task, controller),
        "half the size": _resized(task, controller, 0.5),
        "1.5 times the size": _resized(task, controller, 1.5),
        "left of the arm": (configure(task, {"starts.min_angle": 120}), controller),
        "right of the arm": (configure(task, {"starts.max_angle": 60}), controller),
        "three joints": (with_wrist, controller.with_modules(controller.modules | others)),
    }
    rows = []
    for name, (case, modules) in cases.items():
        case = configure(case, {"starts.classes": 1, "starts.edge_share": 0})
        trials = jax.jit(
            lambda x: Trials.draw(x.training_trial, jax.random.key(2**31 - 1), _TRIALS)
        )(case)
        errors = scoring.measure(case, modules, trials)["error"]
        rows.append({"case": name, "error": errors.mean(), "error_sd": np.std(errors)})
    table = pd.DataFrame(rows)
    if out is not None:
        Path(out).mkdir(parents=True, exist_ok=True)
        write_table(Path(out, "equivalence.csv"), table)
        figure = figures.new_figure(f"One coordinator for {task.glyphs}", 11, 6.4)
        shown = {name: x for name, x in cases.items() if "of the arm" not in name}
        for axes, (name, (case, modules)) in zip(
            figure.subplots(2, 2).flat, shown.items(), strict=True
        ):
            pen_paths.draw_pen_paths(axes, case, pen_paths.trace_pen(case, modules))
            axes.set_title(name)
        figures.save(figure, Path(out, "equivalence.png"))
    return table
