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
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.whole_call import whole_call
from ctrnn_synergies.tasks.arm.task import SYNERGIES
from ctrnn_synergies.tasks.arm.writing import motor_plan, page
from ctrnn_synergies.tasks.arm.writing.follow_plan import PlannedWriting, WritingTrial
from ctrnn_synergies.tasks.arm.writing.ink import Writing, checked_path

SHIPPED = ("pretrained:blend", "pretrained:position")
_STEPS_PER_BLOCK = 2048  # texts of like length share a compiled program


@whole_call()
def write(
    text: str | Sequence[ArrayLike],
    out: str | Path | None = None,
    *,
    size: float = 0.5,
    speed: float = 0.6,
    columns: float = 26.0,
    feedback: bool = True,
    synergies: Iterable[results.Source] = SHIPPED,
    settings: Mapping[str, Any] | None = None,
) -> Writing:
    """Write a `text` of printable ASCII, or a list of polylines whose unit is a capital's height.

    `size` is that height, where the arm's segments are 2 long, and `speed` the share of a full
    signal's. Lines wrap at `columns` capital heights, and the paper moves when the arm runs out of
    reach. Without `feedback` the strokes' signals are played blind. `synergies` hold the five
    modules, and `settings` can change `body.*`, `place_gain` and `speed_gain`.
    """
    for name, value, low, high in (
        ("size", size, 1e-3, 1e3),
        ("speed", speed, 0.1, 1.5),
        ("columns", columns, 2, 1e4),
    ):
        if not low <= value <= high:
            raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}.")
    path = None if out is None else checked_path(out)
    is_text = isinstance(text, str)
    marks = (
        page.from_text(text, size, columns)
        if isinstance(text, str)
        else page.from_polylines(text, size)
    )
    blind = {} if feedback else {"place_gain": 0, "speed_gain": 0}
    for key in dotted(settings or {}):
        if not key.startswith("body.") and (
            key in blind or key not in ("place_gain", "speed_gain")
        ):
            raise InputError(
                f"{key} would have no effect. Writing takes body.*, and with feedback "
                "place_gain and speed_gain."
            )
    task = configure(PlannedWriting(), {**(settings or {}), **blind})
    plan = motor_plan.make_plan(marks, speed)
    steps = _simulate(dataclasses.replace(task, attached=_synergies(task, synergies)), plan)
    writing = Writing(str(text) if is_text else "", size, marks, steps, plan.mark)
    if path:
        writing.save(path)
    return writing


def _synergies(task: PlannedWriting, sources: Iterable[results.Source]) -> dict[str, Module]:
    """A later source's module replaces an earlier one's of the same name."""
    if task.body.drive == "ideal":
        return {}
    modules = {
        name: x for source in sources for name, x in results.load(source).evolved_modules.items()
    }
    for name in SYNERGIES:
        outputs = modules[name].wiring.outputs if name in modules else ()
        if not set(task.body.commands) <= {output.signal for output in outputs}:
            raise InputError(f"Writing needs a module {name!r} for this arm among its synergies.")
    return {name: modules[name] for name in SYNERGIES}


def _row(task: Any, moment: rollout.Moment) -> jax.Array:
    arm, state = task.body, moment.body
    parts = arm.hand(state), arm.pen_is_down(state), arm.posture(state)
    return jnp.hstack([*parts, arm.controls(state, moment.signals)])


def _simulate(task: PlannedWriting, plan: motor_plan.Plan) -> pd.DataFrame:
    count, arm = len(plan.point), task.body
    spare = -count % _STEPS_PER_BLOCK
    padded = jax.tree.map(lambda x: np.concatenate([x, x[-1:].repeat(spare, 0)])[None], plan)
    trials = rollout.Trials.of(WritingTrial(padded, np.array([count], np.int32)))  # type: ignore[arg-type]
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
