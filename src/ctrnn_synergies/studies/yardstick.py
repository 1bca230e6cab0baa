"""Give all the runs of a sweep one yardstick, whatever constants each of them trains under."""

import dataclasses
from collections.abc import Collection
from typing import Any

from ctrnn_synergies.configuration import configure, describe, entry_of, is_under
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.rollout import Task
from ctrnn_synergies.studies.recipe import Recipe, has_same_controller, of_the_task

# These say what the robot is. A controller means nothing without its own.
_DEFINING = ("body", "network", "neuron_model", "module_name", "thawed", "architecture", "match")


def with_shared_yardstick(
    recipe: Recipe, base: Recipe, swept: Collection[str]
) -> tuple[Recipe, set[str]]:
    """The recipe with the base's validation and test trials, and the keys in which those differ."""
    keys = set(of_the_task(dict.fromkeys(swept)))
    if any(key.startswith("phases") for key in swept):
        keys |= {key for x in (*recipe.phases, *base.phases) for key in of_the_task(x.set)}
    last = sum(phase.at < base.generations for phase in base.phases)
    usual, task = describe(base.phase(last).judged_task), recipe.experiment.task
    shared: dict[str, Any] = {}
    for key in sorted(key for key in usual if is_under(key, keys)):
        if not _is_defining(task, key, usual[key]):
            is_same = all(describe(x.task).get(key) == usual[key] for x in recipe.experiments)
            # A number is stated even where it is the same, so that all runs share one program.
            if not (is_same and entry_of(task, key).is_static):
                shared[key] = usual[key]
    own = {key for key in keys if is_under(key, ("body", *_declared(task)))}
    if not shared:
        return recipe, own
    recipe = configure(recipe, {f"yardstick.{key}": value for key, value in shared.items()})
    trusted = recipe.trusted | {f"yardstick.{key}": value for key, value in shared.items()}
    return dataclasses.replace(recipe, trusted=trusted), own


def _declared(task: Task) -> set[str]:
    return {key for cls in type(task).__mro__ for key in vars(cls).get("defining_settings", ())}


def _is_defining(task: Task, key: str, usual: Any) -> bool:
    if is_under(key, (*_DEFINING, *_declared(task))):
        return True
    try:
        return not has_same_controller(task, configure(task, {key: usual}, check=False))
    except InputError:
        return True
