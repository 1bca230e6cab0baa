"""Give all the runs of a sweep one yardstick, whatever constants each of them trains under."""

import dataclasses
from collections.abc import Collection
from typing import Any

from ctrnn_synergies.configuration import configure, describe, entries, is_under
from ctrnn_synergies.configuration.keys import entry_among
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.rollout import Task
from ctrnn_synergies.studies.recipe import Recipe, has_same_controller, of_the_task

# These say what the robot is. A controller means nothing without its own.
_DEFINING = ("body", "network", "neuron_model", "module_name", "thawed", "architecture", "match")


def with_shared_yardstick(
    recipe: Recipe, base: Recipe, swept: Collection[str]
) -> tuple[Recipe, set[str]]:
    """The recipe with the base's validation and test trials, and the keys in which those differ."""
    usual = describe(base.experiments_reached[-1].judged_task)
    keys = set(of_the_task(dict.fromkeys(swept)))
    if any(key.startswith("phases") for key in swept):
        keys |= {key for x in (*recipe.phases, *base.phases) for key in of_the_task(x.set)}
    task = recipe.experiment.task
    defining = (*_DEFINING, *_declared(task))
    shared = {x: usual[x] for x in sorted(usual) if is_under(x, keys) and not is_under(x, defining)}
    if _changes_the_networks(task, shared):
        shared = {key: x for key, x in shared.items() if not _changes_the_networks(task, {key: x})}
    # A number is stated even where it is the same, so that all runs share one program.
    known = entries(task)
    shared = {
        key: value
        for key, value in shared.items()
        if not entry_among(known, key).is_static
        or any(describe(x.task).get(key) != value for x in recipe.experiments)
    }
    own = {key for key in keys if is_under(key, ("body", *_declared(task)))}
    if not shared:
        return recipe, own
    recipe = configure(recipe, {f"yardstick.{key}": value for key, value in shared.items()})
    trusted = recipe.trusted | {f"yardstick.{key}": value for key, value in shared.items()}
    return dataclasses.replace(recipe, trusted=trusted), own


def _declared(task: Task) -> set[str]:
    return {key for cls in type(task).__mro__ for key in vars(cls).get("defining_settings", ())}


def _changes_the_networks(task: Task, changes: dict[str, Any]) -> bool:
    try:
        return not has_same_controller(task, configure(task, changes, check=False))
    except InputError:
        return True
