"""Everything that decides a run's result."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

import jax
import pydantic

from ctrnn_synergies.configuration import Count, Table, configure, describe, part, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import changes
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.optimiser import OPTIMISERS
from ctrnn_synergies.extension import require_no_stray_names
from ctrnn_synergies.networks.composition import side_by_side
from ctrnn_synergies.networks.module import NEURON_MODELS, Module
from ctrnn_synergies.rollout.task import Task, without_composition
from ctrnn_synergies.storage.controller_file import with_their_code
from ctrnn_synergies.studies.sources import open_source

BY_HAND = " (built by hand)"  # ends the name of a task that cannot be rebuilt from its settings
REGISTRIES: dict[str, Any] = {"optimiser": OPTIMISERS, "neuron_model": NEURON_MODELS}

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**32)]


def as_sources(value: Any) -> tuple[str, ...]:
    """One run folder, controller file or `pretrained:NAME`, or a list of them."""
    given = value if isinstance(value, list | tuple) else [value]
    return tuple(os.fspath(x) if isinstance(x, os.PathLike) else str(x) for x in given if x)


Sources = Annotated[tuple[str, ...], pydantic.BeforeValidator(as_sources)]


@settings
class Phase:
    """A new search from generation `at` on, seeded with the champion and the population so far.

    It has the run's settings with those in `set` changed. Unlike a stage it may change the
    optimiser, the population's size or the ranges of the genes. It has no stages unless `set`
    gives some.

    A `restart` instead begins from random genomes, with the run's stages. The champion keeps its
    title, so the next ordinary phase goes on from the best of all the tries.
    """

    at: Count
    set: Table = dataclasses.field(default_factory=dict)
    restart: bool = static(False)

    def check(self) -> "Phase":
        return dataclasses.replace(self, set=with_named_objects(self.set))


@settings
class Recipe:
    task_name: str = static(hidden=True)
    experiment: Experiment = part(inline=True)
    seed: Seed = 0
    generations: Count = 1000  # only says when to stop: no schedule stretches with it
    phases: tuple[Phase, ...] = ()
    attach: Sources = static(())  # trained modules that run beside the task's
    start_from: Sources = static(())  # the first genomes; a later source's module wins
    # The task's settings that differ in validation and test trials. A sweep fills it in.
    yardstick: Table = dataclasses.field(default_factory=dict)
    # The value of `attach` that the task's attached modules came from, and their names.
    loaded: tuple[tuple[str, ...], tuple[str, ...]] = static(((), ()), hidden=True)
    trusted: dict[str, Any] = part(dict, hidden=True)  # settings that need not have an effect
    experiments: tuple[Experiment, ...] = part((), hidden=True)  # one for each phase

    def before_check(self) -> "Recipe":
        task, (sources, names) = self.experiment.task, self.loaded
        for name in sorted(RUN_SETTINGS.intersection(x.name for x in dataclasses.fields(task))):
            raise InputError(
                f"The task's field {name!r} has the name of a setting of the run. Rename it, or "
                f"give the run's to the call, as in evolve(task, {name}=...)."
            )
        require_no_stray_names(type(task), RUN_SETTINGS)
        if sources == self.attach:
            return self
        kept = {name: module for name, module in task.attached.items() if name not in names}
        task = with_attached(
            dataclasses.replace(task, attached=kept), modules_in(self.attach, task)
        )
        loaded = self.attach, tuple(task.attached.keys() - kept.keys())
        experiment = dataclasses.replace(self.experiment, task=task)
        return dataclasses.replace(self, experiment=experiment, loaded=loaded)

    def check(self) -> "Recipe":
        for earlier, later in itertools.pairwise(self.phases):
            if later.at <= earlier.at:
                raise InputError(f"phases must be in order, but {later.at} follows {earlier.at}.")
        experiments = [self.experiment]
        for number, phase in enumerate(self.phases):
            with changes.made_in(f"phases.{number}"):
                table = phase.set if phase.restart else {"stages": (), **phase.set}
                experiments.append(configure(self.experiment, table))
                _require_heir(*(x.task.controller for x in experiments[-2:]))
        with changes.made_in("yardstick"):
            experiments = [_with_yardstick(x, self.yardstick) for x in experiments]
        return dataclasses.replace(self, experiment=experiments[0], experiments=tuple(experiments))

    def phase(self, number: int) -> Experiment:
        """Phase 0 is the run's own experiment."""
        return self.experiments[number]

    @property
    def experiments_reached(self) -> tuple[Experiment, ...]:
        """Without the phases that would begin after the last generation."""
        return self.experiments[: 1 + sum(phase.at < self.generations for phase in self.phases)]

    def phase_end(self, number: int) -> int:
        ends = [phase.at for phase in self.phases[number:]]
        return min([*ends, self.generations])

    def over_seeds(self, count: int) -> list["Recipe"]:
        """Copies with consecutive seeds."""
        if self.seed + count > 2**32:
            raise InputError(f"{count} seeds from seed = {self.seed} on pass the last, 2**32 - 1.")
        return [dataclasses.replace(self, seed=self.seed + n) for n in range(count)]

    @property
    def description(self) -> dict[str, Any]:
        attached = sorted(self.experiment.task.attached)
        return {"task": self.task_name, "attached": attached, "settings": describe(self)}

    def __repr__(self) -> str:
        return f"Recipe({self.task_name!r}, seed={self.seed}, generations={self.generations})"


RUN_SETTINGS = frozenset(
    field.name
    for field in (*dataclasses.fields(Recipe), *dataclasses.fields(Experiment))
    if not (field.metadata.get("hidden") or field.metadata.get("inline"))
)


def of_the_task(table: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a run's settings that belong to its task."""
    return {key: x for key, x in table.items() if key.partition(".")[0] not in RUN_SETTINGS}


def _require_heir(earlier: Any, later: Any) -> None:
    """The champion passes from each phase to the next."""
    later.require_heir_of(earlier)
    for name in sorted(earlier.evolving.keys() - later.evolving.keys()):
        raise InputError(f"The module {name!r} would lose what it has learnt in the phase before.")


def _with_yardstick(experiment: Experiment, table: Mapping[str, Any]) -> Experiment:
    yardstick = configure(experiment.task, table) if table else None
    if yardstick and not has_same_controller(yardstick, experiment.task):
        raise InputError("The networks must be the same as in training.")
    return dataclasses.replace(experiment, yardstick=yardstick)


def has_same_controller(first: Task, second: Task) -> bool:
    (a, shape), (b, other_shape) = (jax.tree.flatten(x.controller) for x in (first, second))
    return len({shape, other_shape}) == 1 and all(
        x is y or x == y for x, y in zip(a, b, strict=True)
    )


def known_models(task: Task | None) -> list[Module]:
    """A module of each kind that a task has the code for."""
    if task is None:
        return []
    own = without_composition(task).controller.modules
    return [task.neuron_model, *own.values(), *task.attached.values()]


def modules_in(sources: Iterable[str], task: Task | None = None) -> list[tuple[str, Module]]:
    """The modules that these runs evolved, with their names."""
    found: list[tuple[str, Module]] = []
    for stored, folder, _ in map(open_source, sources):
        evolved = {name: stored.controller.modules[name] for name in stored.provenance["evolved"]}
        found += with_their_code(evolved, known_models(task), folder).items()
    return found


def with_attached(task: Task, modules: Iterable[tuple[str, Module]]) -> Task:
    """The task with more attached modules, which are renamed where their names are taken."""
    own = dataclasses.replace(without_composition(task), module_name=task.module_name).controller
    more = side_by_side(modules, {*own.modules, *task.attached})
    return dataclasses.replace(task, attached=task.attached | more)


def with_named_objects(table: Mapping[str, Any]) -> dict[str, Any]:
    """Settings in which an optimiser or neuron model that is given whole has its name and keys."""
    table = dict(table)
    for part_name, registry in REGISTRIES.items():
        key = f"{part_name}.name"
        if part_name in table:
            if key in table:
                raise InputError(f"Give {part_name} or {key}, not both.")
            table[key] = table.pop(part_name)
        if not isinstance(table.get(key, ""), str):
            table[key] = name = registry.named(table[key])
            table = {f"{part_name}.{k}": x for k, x in describe(name.value).items()} | table
    return table


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Two tables of dotted keys, where the later wins, as it does over keys inside its own lists.

    Naming another optimiser or neuron model drops the earlier one's settings.
    """
    earlier, later = with_named_objects(earlier), with_named_objects(later)
    renamed = [
        x for x in REGISTRIES if later.get(f"{x}.name") not in (None, earlier.get(f"{x}.name"))
    ]
    dropped = tuple(f"{key}." for key in (*renamed, *later))
    return {key: x for key, x in earlier.items() if not key.startswith(dropped)} | later
