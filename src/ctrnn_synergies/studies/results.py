"""Open a finished or unfinished run, or a shipped controller."""

import dataclasses
import functools
import importlib.metadata
import platform
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from ctrnn_synergies import rollout
from ctrnn_synergies.configuration import configure
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.networks.controller import Controller, Module
from ctrnn_synergies.storage.controller_file import ControllerFile, load_controller
from ctrnn_synergies.storage.network_files import write_network
from ctrnn_synergies.storage.run_folder import RunFolder
from ctrnn_synergies.studies import catalogue, pretrained
from ctrnn_synergies.studies.recipe import Recipe

MAX_TEST_TRIALS = 100_000
_TEST_SEED = 0x7E57
_LIBRARIES = ("ctrnn-synergies", "jax", "jaxlib", "mujoco", "mujoco-mjx", "evosax", "llvmlite")


@dataclasses.dataclass(frozen=True)
class Result:
    """A champion and where it came from."""

    stored: ControllerFile
    folder: Path | None = None
    known_task: rollout.Task | None = None  # for a task that cannot be found by its name
    evaluation: dict[str, Any] | None = None  # filled in by `evolve` and `resume`
    known_recipe: Recipe | None = None  # likewise

    @property
    def controller(self) -> Controller:
        return self.stored.controller

    @property
    def provenance(self) -> dict[str, Any]:
        """The task's name, every setting, and the champion's generation and validation error."""
        return self.stored.provenance

    @functools.cached_property
    def history(self) -> pd.DataFrame:
        """One row per generation. A shipped controller has none."""
        return pd.DataFrame(self.stored.history)

    @functools.cached_property
    def recipe(self) -> Recipe:
        """Rebuilding it imports the task's module, if the task is a user's own."""
        return self.known_recipe or stored_recipe(
            self.provenance, self.stored.attached, self.known_task, self.folder
        )

    @property
    def task(self) -> rollout.Task:
        return self.recipe.phase(self.provenance["phase"]).task

    @property
    def evolved_modules(self) -> dict[str, Module]:
        return {name: self.controller.modules[name] for name in self.provenance["evolved"]}

    def champions(self) -> dict[int, Controller]:
        """Everyone who held the title, by the generation in which they took it."""
        places = {tuple(map(int, name.split("/"))): x for name, x in self.stored.champions.items()}
        return {
            generation: self.recipe.phase(phase).task.controller.decode(genome)
            for (phase, generation), genome in sorted(places.items())
        }


Source = str | Path | Result


def environment() -> dict[str, Any]:
    """What a bit-for-bit repeat of a run needs besides its settings."""
    versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {
        "versions": {"python": platform.python_version(), "numpy": np.__version__, **versions},
        "device": f"{jax.local_devices()[0].device_kind} ({platform.machine()})",
    }


def with_attached(task: Any, modules: Mapping[str, Module]) -> Any:
    if modules and not hasattr(task, "attached"):
        raise InputError("This task has no field `attached`, so no modules can be attached to it.")
    return dataclasses.replace(task, attached=task.attached | dict(modules)) if modules else task


def stored_recipe(
    description: Mapping[str, Any],
    attached: Mapping[str, Module],
    task: rollout.Task | None,
    folder: Path | None,
) -> Recipe:
    """Every setting is stored, so a later release's presets cannot change a stored run."""
    name, changes = description.get("task"), description.get("settings")
    if not isinstance(name, str) or not isinstance(changes, dict):
        raise InputError(f"The description of {folder or 'the controller'} is incomplete.")
    task = catalogue.task_named(name, never_from=folder) if task is None else task
    experiment = Experiment(task=with_attached(task, attached))
    return configure(Recipe(task_name=name, experiment=experiment), changes)


def load(source: Source, *, task: rollout.Task | None = None) -> Result:
    """Open a run folder, a controller file, or `pretrained:TASK`. This imports and runs nothing.

    Give `task` for a run on a task object that cannot be imported by name.
    """
    if isinstance(source, Result):
        return source
    scheme, _, name = str(source).partition(":")
    if scheme == "pretrained":
        return Result(pretrained.load_shipped(name))
    if Path(source).is_file():
        return Result(load_controller(Path(source)), None, task)
    folder = RunFolder(source)
    folder.read_description()
    if not folder.champion.exists():
        raise InputError(f"{folder.path} has no champion yet. Continue it with `resume`.")
    checkpoint, stored = folder.load_checkpoint(), load_controller(folder.champion)
    stored = stored._replace(history=checkpoint.history, champions=checkpoint.champions)
    return Result(stored, folder.path, task)


def fresh_trials(task: rollout.Task, count: int, seed: int = 0) -> rollout.Trials:
    """Trials that neither training nor the choice of a champion has seen."""
    if not 1 <= count <= MAX_TEST_TRIALS or not 0 <= seed < 2**32:
        raise InputError(
            f"Give 1 to {MAX_TEST_TRIALS:,} trials and a seed from 0 to 2**32 - 1, "
            f"not {count} and {seed}."
        )
    key = jax.random.fold_in(jax.random.key(_TEST_SEED), np.uint32(seed))
    return _draw_test_trials(task, key, count)


@functools.partial(jax.jit, static_argnums=2)
def _draw_test_trials(task: rollout.Task, key: jax.Array, count: int) -> rollout.Trials:
    return rollout.Trials.draw(task.test_trial, key, count)


def modules_of(sources: Iterable[Source]) -> dict[str, Module]:
    """The modules that these runs evolved, by name."""
    return {name: x for source in sources for name, x in load(source).evolved_modules.items()}


def export(source: Source, path: str | Path, *, module: str | None = None) -> Path:
    """Write one module in Beer's `.ns` format, followed by its sensor gains and motor gains."""
    result = load(source)
    choices = result.evolved_modules if module is None else result.controller.modules
    name = module or (next(iter(choices)) if len(choices) == 1 else None)
    if name not in choices:
        raise InputError(f"Name the module to export: {', '.join(result.controller.modules)}.")
    chosen = choices[name]
    gains = np.concatenate([chosen.numbers.sensor_gains, chosen.numbers.motor_gains])
    return write_network(path, chosen.network, gains)
