"""The chapter's two measures of a controller, in C MuJoCo: how far it fetches, and from where."""

from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from ctrnn_synergies import rollout
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.tasks.legged import courses
from ctrnn_synergies.tasks.legged.fetch import Fetch

DISTANCES = np.linspace(0, 8, 201)  # T ends at 8 m, on the grid's edge


@jax.jit
def trials_at(task: Fetch, places: Float[np.ndarray, "place 2"]) -> rollout.Trials:
    return rollout.Trials.of(jax.vmap(task.trial_at)(places))


def course(task: Fetch) -> Float[np.ndarray, "distance place 2"]:
    """The task's schedule."""
    return np.asarray(jax.jit(jax.vmap(type(task).places, (None, 0)))(task, DISTANCES))


def _outcomes(
    task: Fetch, controller: Controller, places: np.ndarray, screen: bool
) -> dict[str, np.ndarray]:
    # The batch keeps its shape, and so its compiled program. Needless trials get no steps.
    _, firsts, origins = np.unique(places + 0, axis=0, return_index=True, return_inverse=True)
    trials, needed = trials_at(task, places), np.isin(np.arange(len(places)), firsts)

    def run(needed: np.ndarray, engine: rollout.Engine) -> dict[str, Any]:
        some = trials._replace(trial=trials.trial._replace(steps=trials.trial.steps * needed))
        return rollout.evaluate(task, controller, some, engine=engine).metrics

    if screen:
        needed = np.asarray(run(needed, "auto")["success"]) > 0
    return {name: x[firsts[origins.ravel()]] for name, x in run(needed, "mujoco").items()}


def report(task: Fetch, controller: Controller, *, screen: bool = False) -> dict[str, Any]:
    """`confirmed_distance` is the furthest along the schedule with every side fetched.

    `unbroken_distance` is the furthest with no failure before it. Both are NaN if there is none.
    `screen` leaves out the places at which the fused engine fails, which is several times faster
    for a poor controller, and can only lower the scores.
    """
    grid, along = courses.grid(), course(task)
    places = np.concatenate([grid.reshape(-1, 2), along.reshape(-1, 2)])
    outcomes = _outcomes(task, controller, places, screen)
    on_grid, on_course = np.split(outcomes["success"] > 0, [grid.size // 2])
    mastered = on_course.reshape(along.shape[:2]).all(axis=1)

    def furthest(flags: np.ndarray) -> float:
        return round(float(DISTANCES[flags].max()), 2) if flags.any() else np.nan

    shares = outcomes["specialisation"][grid.size // 2 :].reshape(along.shape[:2])
    rows = np.where(on_grid, "#", ".").reshape(grid.shape[:2])
    return {
        "confirmed_distance": furthest(mastered),
        "unbroken_distance": furthest(np.logical_and.accumulate(mastered)),
        "generalisation": float(on_grid.mean()),
        "furthest_specialisation": float(shares[mastered][-1].mean()) if mastered.any() else np.nan,
        # By metres ahead, from right to left.
        "map": {f"{x:.2f}": "".join(row) for x, row in zip(grid[:, 0, 0], rows, strict=True)},
    }
