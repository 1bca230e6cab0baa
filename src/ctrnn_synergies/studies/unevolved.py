"""Results for controllers that no run of ours produced."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxtyping import ArrayLike

from ctrnn_synergies.configuration import dotted
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.networks.ctrnn import CTRNN
from ctrnn_synergies.networks.transplant import transplanted
from ctrnn_synergies.rollout import Task
from ctrnn_synergies.storage.controller_file import ControllerFile
from ctrnn_synergies.storage.network_files import read_network
from ctrnn_synergies.studies import identity, presets, scoring
from ctrnn_synergies.studies.recipe import Recipe, merged
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.whole_call import whole_call


@whole_call()
def import_network(
    network: str | Path | CTRNN,
    task: str | Task | Recipe,
    *,
    sensor_gains: ArrayLike | None = None,
    motor_gains: ArrayLike | None = None,
    preset: str = "default",
    settings: Mapping[str, Any] | None = None,
    **more_settings: Any,
) -> Result:
    """Run a `network` from a Beer or Izquierdo file, or a `CTRNN`, as the controller of a `task`.

        export("pretrained:categorical", "agent.ns")
        result = import_network("agent.ns", "categorical")

    Neuron i of the network becomes neuron i of the task's wiring. The `sensor_gains` and
    `motor_gains` are 1, unless you give them, or just as many numbers follow the weights in the
    file, as `export` writes them. `preset`, `settings` and further keywords are as in `evolve`.
    """
    changes = merged(dotted(settings or {}), dotted(more_settings))
    recipe = identity.stamped(presets.make_recipe(task, preset, changes))
    is_bare = isinstance(network, CTRNN)
    bare, trailing = (network, ()) if isinstance(network, CTRNN) else read_network(network)
    blank = recipe.experiment.task.controller
    controller = transplanted(bare, trailing, blank, sensor_gains, motor_gains)
    return result_of(recipe, controller, "a CTRNN" if is_bare else str(network))


def result_of(recipe: Recipe, controller: Controller, origin: str) -> Result:
    task = recipe.experiment.task
    provenance = recipe.description | {
        "evolved": list(task.controller.evolving),
        "code": identity.code_of(recipe),
        "phase": 0,
        "generation": 0,
        "validation_error": None,
        "origin": origin,
    }
    stored = ControllerFile(controller, provenance, task.attached)
    result = Result(stored, known_task=task, known_recipe=recipe)
    return dataclasses.replace(result, evaluation=scoring.evaluate(result))
