"""Rebuild a stored run's task and recipe from its description."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ctrnn_synergies.bodies import agreement
from ctrnn_synergies.configuration import configure, describe, entries, is_under, stated_keys
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.networks.module import Module
from ctrnn_synergies.rollout.task import TASKS, Task, without_composition
from ctrnn_synergies.storage.controller_file import has_twin_gains, with_their_code
from ctrnn_synergies.studies.recipe import BY_HAND, REGISTRIES, Recipe, known_models, of_the_task


@dataclasses.dataclass(frozen=True)
class StoredRun:
    """Every setting is stored, so a later release's presets cannot change a stored run."""

    description: Mapping[str, Any]
    attached: Mapping[str, Module]
    folder: Path | None = None  # no code is imported from inside it
    known_task: Task | None = None  # for those that cannot be found by their names
    known_optimiser: Any = None

    def _bare_task(self) -> Task:
        name, settings = self.description.get("task"), self.description.get("settings")
        if not isinstance(name, str) or not isinstance(settings, dict):
            raise InputError(f"The description of {self.folder or 'the controller'} is incomplete.")
        if self.known_task is None and name.endswith(BY_HAND):
            raise InputError(
                f"The task {name} cannot be rebuilt by name. Pass it in as `task=`, to `load` or "
                "`resume`."
            )
        task = TASKS.find(name if self.known_task is None else self.known_task, self.folder)
        attached = with_their_code(self.attached, known_models(task), self.folder)
        return dataclasses.replace(task, attached=attached)

    def _settings(self, task: Task) -> dict[str, Any]:
        settings = dict(self.description["settings"])
        if "code" not in self.description:
            settings = _from_format_1(settings, task)
        return settings

    def _with_code(self, table: Mapping[str, Any], task: Task) -> dict[str, Any]:
        """The settings, with each optimiser's and neuron model's name bringing its object."""
        table = dict(table)
        given = self.known_optimiser
        known = [*(given if isinstance(given, list | tuple) else [given] * bool(given))]
        for part, objects in (("optimiser", known), ("neuron_model", [task.neuron_model])):
            if (name := table.get(f"{part}.name")) is not None:
                registry = REGISTRIES[part]
                at_hand = {str(x): x for x in map(registry.named, objects)}
                table[f"{part}.name"] = at_hand.get(name) or registry.named(
                    registry.find(name, self.folder)
                )
        return table

    def task(self, phase: int, *, judged: bool = True) -> Task:
        """Of one phase: as it is validated and tested, or as it trains. This needs no optimiser."""
        task = self._bare_task()
        settings = self._settings(task)
        changes = [
            of_the_task(settings),
            *(
                of_the_task(x["set"])
                for x in settings.get("phases", ())[phase - 1 : phase]
                if phase
            ),
        ]
        for table in (*changes, *([settings.get("yardstick", {})] * judged)):
            task = configure(task, self._with_code(table, task), check=False)
        return configure(task)

    def recipe(self) -> Recipe:
        task = self._bare_task()
        settings = self._with_code(self._settings(task), task)
        settings["phases"] = [
            x | {"set": self._with_code(x["set"], task)} for x in settings.get("phases", ())
        ]
        loaded = tuple(settings.get("attach", ())), tuple(task.attached)
        recipe = Recipe(
            task_name=self.description["task"], experiment=Experiment(task=task), loaded=loaded
        )
        recipe = configure(recipe, settings)
        return dataclasses.replace(
            recipe, trusted={key: x.plain for key, x in entries(recipe).items()}
        )

    def require_no_other_settings(self) -> None:
        """Refuse a task or an optimiser with new values, which the stored ones would replace."""
        task = TASKS.find(self.known_task or self._bare_task())
        settings = self.description["settings"]
        stated = stated_keys(task) if self.known_task else ()
        defaults = self.description.get("defaults", {})
        given = {
            key: value
            for key, value in describe(task).items()
            if is_under(key, stated) or value != defaults.get(key, value)
        }
        if self.known_optimiser is not None and not isinstance(self.known_optimiser, list | tuple):
            name = REGISTRIES["optimiser"].named(self.known_optimiser)
            if all(x["set"].get("optimiser.name") != name for x in settings.get("phases", ())):
                own = {"name": name} | {
                    k: describe(name.value)[k]
                    for k in stated_keys(name.value) & describe(name.value).keys()
                }
                given |= {f"optimiser.{key}": value for key, value in own.items()}
        for key, value in given.items():
            if value != settings.get(key, value):
                raise InputError(
                    f"The run has {key} = {settings[key]!r}, and keeps it, so {value!r} would be "
                    "ignored. Give the run's value, or begin a new run with start_from set to "
                    "this one."
                )


def class_defaults(task: Task) -> dict[str, Any]:
    """What a user's own class says, so that `resume` can tell if one of its constants is edited."""
    if TASKS.name_of(task) in TASKS.table:
        return {}
    try:
        return describe(type(task)())
    except TypeError:  # it needs arguments
        return {}


def _from_format_1(settings: dict[str, Any], task: Task) -> dict[str, Any]:
    # It stored what "auto" had chosen for the first kernel, even on a model that MJX gets wrong.
    if settings.get("engine") == "fused" or (
        settings.get("engine") == "xla" and agreement.difference(task.body)
    ):
        settings["engine"] = "auto"
    modules = without_composition(task).controller.modules.values()
    if any(has_twin_gains(module.wiring) for module in modules):  # each had a gene of its own
        settings["network.share_twin_gains"] = False
    return settings
