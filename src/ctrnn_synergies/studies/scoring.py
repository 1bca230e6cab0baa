"""Run a champion on fresh trials, in float64 C MuJoCo."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.studies.compile_cache import cached_compiles
from ctrnn_synergies.studies.results import Source, fresh_trials, load, modules_of
from ctrnn_synergies.tasks import fetch_scores
from ctrnn_synergies.tasks.fetch import Fetch, Locomotion


def measure(
    task: rollout.Task, controller: Controller, trials: rollout.Trials
) -> dict[str, np.ndarray]:
    """Each metric in each trial, in C MuJoCo."""
    scores = rollout.evaluate(task, controller, trials, engine="mujoco")
    return {"fitness": scores.fitness, "error": scores.error, **scores.metrics}


@cached_compiles()
def evaluate(
    source: Source,
    *,
    trials: int = 100,
    seed: int = 0,
    attach: Iterable[Source] = (),
    hand_coded: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Score a champion on fresh trials in float64 C MuJoCo: each metric's mean, and its spread.

    If any trial diverges the means are NaN, since leaving it out would flatter the champion.
    `attach` adds other runs' modules beside it, and `settings` changes the task, such as its body.
    `hand_coded` puts a coordination task's fixed script in the coordinator's place.
    For `fetch` it adds the chapter's `confirmed_distance` and `generalisation`.
    """
    result = load(source)
    task: Any = configure(result.task, settings)
    modules = modules_of(attach) | result.controller.modules
    if hand_coded:
        if not hasattr(type(task), "hand_coded"):
            raise InputError("This champion has no coordinator, so it has no hand-coded baseline.")
        modules = {name: x for name, x in modules.items() if name not in task.own_modules}
        task = dataclasses.replace(task, hand_coded=True)
    controller = result.controller.with_modules(modules)
    scores = {"task": result.provenance["task"], **held_out(task, controller, trials, seed)}
    fetches = isinstance(task, Fetch) and not isinstance(task, Locomotion)
    return scores | (fetch_scores.report(task, controller) if fetches else {})


def held_out(
    task: rollout.Task, controller: Controller, trials: int, seed: int = 0
) -> dict[str, Any]:
    values = measure(task, controller, fresh_trials(task, trials, seed))
    return {
        "simulator": "C MuJoCo",
        "neurons": controller.neuron_count,
        "trials": trials,
        "diverged": int(np.isnan(values["fitness"]).sum()),
        **{name: float(x.mean()) for name, x in values.items()},
        "standard_deviations": {name: float(x.std()) for name, x in values.items()},
    }


@cached_compiles()
def record(source: Source, *, trials: int = 1, seed: int = 0) -> rollout.Moment:
    """Every step of a champion's fresh trials in C MuJoCo: body, neurons and signals."""
    result = load(source)
    drawn = fresh_trials(result.task, trials, seed)
    return rollout.record(result.task, result.controller, drawn, engine="mujoco")[1]
