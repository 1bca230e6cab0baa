"""What a run's code is, so that nothing compiled or stored is reused for other code."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import platform
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import devices
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.optimiser import OPTIMISERS
from ctrnn_synergies.evolution.tracing import trace_optimiser
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.rollout.task import TASKS, Task
from ctrnn_synergies.rollout.tracing import Trace, trace_task
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.whole_call import once

TASK_PARTS = ("first", "decoding", "training", "scores")
_LIBRARIES = ("ctrnn-synergies", "jax", "jaxlib", "mujoco", "mujoco-mjx", "evosax", "llvmlite")


def task_trace(task: Task, controller: Controller | None = None) -> Trace:
    task = dataclasses.replace(task, code_digest=b"")
    return once(jax.tree.structure((task, controller)), lambda: trace_task(task, controller))


def optimiser_trace(experiment: Experiment) -> Trace:
    optimiser = experiment.optimiser
    sizes = (experiment.population, experiment.task.controller.gene_count)
    return once((jax.tree.structure(optimiser), sizes), lambda: trace_optimiser(optimiser, *sizes))


def is_built_in(task: Task) -> bool:
    """Whether all of a task's code and models are the library's, and so cannot have changed."""

    def is_ours(node: Any) -> bool:
        kind = (node.node_data() or [tuple])[0]
        is_own_kind = kind.__module__.partition(".")[0] in ("ctrnn_synergies", "builtins")
        return (is_own_kind or issubclass(kind, tuple)) and all(map(is_ours, node.children()))

    name = TASKS.name_of(task)
    is_usual = name in TASKS.table and type(task.body) is type(TASKS.find(name).body)
    return is_usual and task.body.is_same_in_mjx and is_ours(jax.tree.structure(task))


def stamped_task(task: Task, controller: Controller | None = None) -> Task:
    """The task with a digest of its code as it is now, constants and model included."""
    kinds = {module.kind for module in controller.modules.values()} if controller else set()
    if is_built_in(task) and not any(":" in kind for kind in kinds):
        return task
    return dataclasses.replace(task, code_digest=task_trace(task, controller).digest(*TASK_PARTS))


def stamped(recipe: Recipe) -> Recipe:
    """The recipe, ready to run."""

    def stamp(experiment: Experiment) -> Experiment:
        is_ours = OPTIMISERS.name_of(experiment.optimiser) in OPTIMISERS.table
        return dataclasses.replace(
            experiment,
            task=stamped_task(experiment.task),
            yardstick=experiment.yardstick and stamped_task(experiment.yardstick),
            code_digest=b"" if is_ours else optimiser_trace(experiment).digest("first", "training"),
        )

    return dataclasses.replace(recipe, experiments=tuple(map(stamp, recipe.experiments)))


def code_of(recipe: Recipe) -> dict[str, Any]:
    """For storing, of a stamped recipe. Digests can be compared only if `library` is the same."""

    def joined(digests: list[bytes]) -> str:
        return hashlib.sha256(b"".join(digests)).hexdigest()[:16] if any(digests) else ""

    return {
        "task": joined(
            [y.code_digest for x in recipe.experiments for y in (x.task, x.judged_task)]
        ),
        "optimiser": joined([x.code_digest for x in recipe.experiments]),
        "x64": jax.enable_x64.value,
        "library": library_digest(),
    }


@functools.cache
def library_digest() -> str:
    """Another release of this library or of its simulators traces the same task differently."""
    digest = hashlib.sha256(str(environment()["versions"]).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def environment() -> dict[str, Any]:
    """What a bit-for-bit repeat of a run needs besides its settings."""
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {
        "versions": {"python": platform.python_version(), "numpy": np.__version__, **versions},
        "device": f"{devices.current().device_kind} ({platform.machine()})",
    }
