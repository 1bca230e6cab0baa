"""The competing ways to evolve a controller, and what must be equal between them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.module import NEURON_MODELS
from ctrnn_synergies.rollout.task import Task
from ctrnn_synergies.studies.recipe import Recipe

_NEAR_ENOUGH, _MOST_UNEQUAL = 0.05, 1.15  # in size: a monolith's miss, and largest over smallest


class Arm(NamedTuple):
    name: str
    search: str  # arms with the same search share their tuning
    settings: Mapping[str, Any]

    @property
    def has_two_stages(self) -> bool:
        return not self.settings


def _baseline(model: str) -> Arm:
    name = f"monolithic, {type(NEURON_MODELS.find(model)).__name__}"
    return Arm(name, name, {"architecture": "monolithic", "monolith_model": model})


CHARGED = Arm("modular, stage one charged", "coordinator", {})
SHARED = Arm("modular, stage one shared", "coordinator", {})
AT_ONCE = Arm("modular, all at once", "modular, all at once", {"architecture": "all-at-once"})
MONOLITHIC = Arm("monolithic", "monolithic", {"architecture": "monolithic"})
SHAPED = MONOLITHIC._replace(name="monolithic, shaped")
_BY_KEY = {
    "charged": CHARGED,
    "shared": SHARED,
    "all-at-once": AT_ONCE,
    "monolithic": MONOLITHIC,
    "shaped": SHAPED,
}
_BASELINES = ("mlp", "gru")


def usual(modular: Recipe, *, can_shape: bool) -> list[Arm]:
    """All of them, but for a baseline that cannot have the modules' size."""
    arms = [arm for arm in _BY_KEY.values() if can_shape or arm != SHAPED]
    tasks = {CHARGED.name: modular.experiment.task}
    tasks[MONOLITHIC.name] = recipe_for(MONOLITHIC, modular).experiment.task
    require_alike(tasks)
    for arm in map(_baseline, _BASELINES):
        try:
            require_alike(wider := tasks | {arm.name: recipe_for(arm, modular).experiment.task})
        except InputError as error:
            warnings.warn(f"The arm {arm.name!r} is left out. {error}", stacklevel=2)
        else:
            arms, tasks = [*arms, arm], wider
    return arms


def chosen(keys: Sequence[str], *, can_shape: bool) -> list[Arm]:
    """By their short names. The name of a neuron model stands for a monolith of that model."""
    keys = [keys] if isinstance(keys, str) else keys
    for key in (x for x in keys if x not in (*_BY_KEY, *NEURON_MODELS.table) and ":" not in x):
        raise InputError(
            f"There is no arm {key!r}. Choose from {', '.join((*_BY_KEY, *_BASELINES))}, or give "
            "a neuron model as module:object."
        )
    arms = [_BY_KEY.get(key) or _baseline(key) for key in keys]
    if len({arm.name for arm in arms}) < max(len(arms), 2):
        raise InputError("A comparison needs two or more arms, each of them once.")
    if SHAPED in arms and not can_shape:
        raise InputError("The shaped arm needs `shaping`, since this task has no easier stages.")
    return arms


def _size(controller: Controller, match: str) -> int:
    return controller.neuron_count if match == "neurons" else parameter_count(controller)


def parameter_count(controller: Controller) -> int:
    return sum(module.gene_count for module in controller.modules.values())


def recipe_for(arm: Arm, modular: Recipe) -> Recipe:
    """A whole number of neurons may miss the size by much. Then connections make up the rest."""
    recipe, task = configure(modular, arm.settings), modular.experiment.task
    sizes = [_size(x.experiment.task.controller, task.match) for x in (recipe, modular)]
    if task.match == "parameters" and abs(sizes[0] / sizes[1] - 1) > _NEAR_ENOUGH:
        return configure(recipe, {"match": "parameters-exactly"})
    return recipe


def _ends(task: Task, controller: Controller) -> dict[str, set[str]]:
    inner = (controller.inputs | {*task.idle_signals}) - {*task.body.motors, *task.body.commands}
    return {"read": controller.sensors - {*task.idle_signals}, "drive": controller.outputs - inner}


def require_motors(task: Task) -> None:
    driven, actuators = (
        _ends(task, task.controller)["drive"],
        {*task.body.motors, *task.body.commands},
    )
    if not driven or (task.body.motors and not driven & actuators):
        wanted = ", ".join(sorted(actuators)) or "the outputs that the task reads"
        raise InputError(
            "No module drives a motor, so every arm would stand still. The tasks of stage one "
            f"must emit some of: {wanted}."
        )


def require_alike(tasks: Mapping[str, Task]) -> None:
    """Refuse arms that differ in their sensors, their motors or their size."""
    first, task = next(iter(tasks.items()))
    controllers = {name: x.controller for name, x in tasks.items()}
    wanted = _ends(task, controllers[first])
    for name, controller in controllers.items():
        for verb, signals in _ends(task, controller).items():
            if unshared := sorted(signals ^ wanted[verb]):
                raise InputError(
                    f"The arms {first!r} and {name!r} cannot be compared, because only one of "
                    f"them would {verb} {', '.join(unshared)}."
                )
    sizes = {name: _size(x, task.match) for name, x in controllers.items()}
    smallest, largest = min(sizes, key=sizes.__getitem__), max(sizes, key=sizes.__getitem__)
    if sizes[largest] > _MOST_UNEQUAL * sizes[smallest]:
        unit = "neurons" if task.match == "neurons" else "parameters"
        raise InputError(
            f"The arms cannot be given the same size: {largest!r} would have {sizes[largest]} "
            f"{unit}, and {smallest!r} {sizes[smallest]}. Give the modules more neurons, or leave "
            "one of these out of `arms`."
        )
