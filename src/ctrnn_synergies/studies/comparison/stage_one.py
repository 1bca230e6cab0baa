"""The searches that make the modules which a two-stage arm then coordinates."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import jax.numpy as jnp

from ctrnn_synergies.configuration import describe, is_under
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout.task import TASKS, Task
from ctrnn_synergies.studies import results
from ctrnn_synergies.studies.presets import build_recipe, preset_names, preset_or
from ctrnn_synergies.studies.recipe import Recipe, with_attached

First = str | Task | Recipe
_PRESET = "stage-one"  # a task's preset for this, where its default would not serve
_WITH_AN_OPTIMISER = ("optimiser", "population", "trials_per_evaluation")


def behind(recipe: Recipe) -> list[First]:
    """What the attached modules came from: a run's own recipe, or a shipped controller's task."""
    if not recipe.attach:
        raise InputError(
            f"{recipe.task_name} has no modules to evolve first. Compare a task that coordinates "
            "others, such as trace, or give it modules with `stage_one` or the setting `attach`."
        )
    runs = map(results.load, recipe.attach)
    return [
        # A run that went on from another did only part of the work.
        run.recipe if run.folder and not run.recipe.start_from else run.provenance["task"]
        for run in runs
    ]


def recipes(
    firsts: Sequence[First], preset: str, body: Mapping[str, Any], changes: Mapping[str, Any]
) -> dict[str, Recipe]:
    """Each has its own search, unless the user's `changes` name an optimiser for all."""
    passed_on = ("engine", *_WITH_AN_OPTIMISER * ("optimiser.name" in changes))
    search = {key: x for key, x in changes.items() if is_under(key, passed_on)}
    search |= {"phases": ()} if "optimiser.name" in changes else {}
    made = []
    for first in firsts:
        task = first.experiment.task if isinstance(first, Recipe) else TASKS.find(first)
        own = preset_or(first, _PRESET, preset)
        own = own if own in preset_names(task) and not isinstance(first, Recipe) else "default"
        same_body = {
            key: body[key] for key in describe(task) if key.startswith("body.") and key in body
        }
        made.append(build_recipe(first, own, search | same_body))
    return {f"stage one, {n}: {x.task_name}": x for n, x in enumerate(made, 1)}


def untrained_modules(firsts: Iterable[Recipe]) -> list[tuple[str, Module]]:
    """Modules of stage one's shapes, from which every arm is sized."""
    modules: list[tuple[str, Module]] = []
    for first in firsts:
        blank = first.experiments[-1].task.controller
        decoded = blank.decode(jnp.full(blank.gene_count, 0.5))
        modules += [(name, decoded.modules[name]) for name in blank.evolving]
    return modules


def task_with(task: Task, modules: Iterable[tuple[str, Module]]) -> Task:
    return with_attached(dataclasses.replace(task, attached={}), modules)


def recipe_with(recipe: Recipe, modules: Iterable[tuple[str, Module]]) -> Recipe:
    """With these modules in place of the attached ones. It is not yet checked."""
    task = task_with(recipe.experiment.task, modules)
    experiment = dataclasses.replace(recipe.experiment, task=task)
    return dataclasses.replace(recipe, experiment=experiment, attach=(), loaded=((), ()))
