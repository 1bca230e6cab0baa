"""Let the simulated arm write text or polylines, in C MuJoCo."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure, dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.arm.writing import motor_plan, page, writers
from ctrnn_synergies.tasks.arm.writing.drawing_files import read_drawing
from ctrnn_synergies.tasks.arm.writing.follow_plan import PlannedWriting, WritingTrial
from ctrnn_synergies.tasks.arm.writing.font import FONTS
from ctrnn_synergies.tasks.arm.writing.ink import Writing, checked_path

_STEPS_PER_BLOCK = 2048  # texts of like length share a compiled program


@whole_call()
def write(
    text: str | Path | Sequence[ArrayLike],
    out: str | Path | None = None,
    *,
    font: str = "print",
    size: float = 0.5,
    speed: float = 0.6,
    columns: float = 26.0,
    feedback: bool = True,
    writer: results.Source | None = None,
    synergies: Iterable[results.Source] = (),
    settings: Mapping[str, Any] | None = None,
) -> Writing:
    """Write a `text` of printable ASCII, or draw polylines, or the `Path` of an SVG or JSON file.

    `font` is "print" or "script". `size` is a capital's height, where the arm's segments are 2
    long. That is also the unit of polylines. `speed` is the share of a full signal's. Lines wrap
    at `columns` capital heights, and the paper moves when the arm runs out of reach.

    `writer` is a run of the task `steering`, such as "pretrained:writer-monolith". Modules in
    `synergies` replace those of their names. Without `feedback` nothing steers, and the strokes'
    signals are played blind. `settings` can change `body.*`.
    """
    for name, value, low, high in (
        ("size", size, 1e-3, 1e3),
        ("speed", speed, 0.1, 1.5),
        ("columns", columns, 2, 1e4),
    ):
        if not low <= value <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}.")
    if font not in FONTS:
        raise InputError(f"There is no font {font!r}. Choose {' or '.join(FONTS)}.")
    for key in dotted(settings or {}):
        if not key.startswith("body."):
            raise InputError(f"{key} would have no effect. Writing takes only body.* settings.")
    path = None if out is None else checked_path(out)
    if isinstance(text, Path) and path and path.resolve() == text.resolve():
        raise InputError(f"The ink would replace the drawing {text}. Choose another name for it.")
    if isinstance(text, str):
        title, marks = text, page.from_text(text, size, columns, font)
    else:
        lines = read_drawing(text) if isinstance(text, Path) else text
        title, marks = "", page.from_polylines(lines, size)
    task = configure(PlannedWriting(is_blind=not feedback), settings)
    modules, look_ahead = writers.assemble(task.body, writer, synergies, feedback)
    plan = motor_plan.make_plan(marks, speed, is_blind=not feedback)
    steps = _simulate(dataclasses.replace(task, attached=modules), plan, look_ahead)
    writing = Writing(title, size, marks, steps, plan.mark)
    if path:
        writing.save(path)
    return writing


def _row(task: Any, moment: rollout.Moment) -> jax.Array:
    arm, state = task.body, moment.body
    parts = arm.hand(state), arm.pen_is_down(state), arm.posture(state)
    return jnp.hstack([*parts, arm.controls(state, moment.signals)])


def _simulate(task: PlannedWriting, plan: motor_plan.Plan, look_ahead: float) -> pd.DataFrame:
    count, arm = len(plan.point), task.body
    spare = -count % _STEPS_PER_BLOCK
    trial = WritingTrial.of(plan, count + spare, round(look_ahead / arm.timestep))
    trials = rollout.Trials.of(trial)  # type: ignore[arg-type]
    score, rows = rollout.record(
        task, task.controller, trials, engine="mujoco", steps=count + spare, keep=_row
    )
    if np.isnan(score.fitness).any():
        raise InputError("The arm's simulation diverged. Check the synergies and the settings.")
    joints = [name.removesuffix("_angle") for name in arm.angles]
    motors = ["m1", "m2", *(["m_wrist"] * (arm.joints - 2)), "m3"]
    table = pd.DataFrame(rows[0, :count], columns=["x", "y", "pen_down", *joints, *motors])
    table.insert(0, "t", (np.arange(count) * arm.timestep).round(6))
    return table.astype({"pen_down": int})
