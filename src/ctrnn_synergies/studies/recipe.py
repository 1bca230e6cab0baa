"""Everything that decides a run's result."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Mapping
from typing import Annotated, Any

import pydantic

from ctrnn_synergies.configuration import Count, Table, configure, describe, part, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.tasks.rewired import Architecture, Match, Rewired

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**32)]


def as_sources(value: Any) -> tuple[str, ...]:
    """One run folder, controller file or `pretrained:NAME`, or a list of them."""
    return tuple(str(x) for x in (value if isinstance(value, list | tuple) else [value]) if x)


Sources = Annotated[tuple[str, ...], pydantic.BeforeValidator(as_sources)]


@settings
class Phase:
    """A new search from generation `at` on, seeded with the champion and the population so far.

    It has the run's settings with those in `set` changed. Unlike a stage it may change anything,
    such as the optimiser or the population's size. It has no stages unless `set` gives some.

    A `restart` instead begins from random genomes, with the run's stages. The champion keeps its
    title, so the next ordinary phase goes on from the best of all the tries.
    """

    at: Count
    set: Table = dataclasses.field(default_factory=dict)
    restart: bool = static(False)


@settings
class Recipe:
    task_name: str = static(hidden=True)
    experiment: Experiment = part(inline=True)
    seed: Seed = 0
    generations: Count = 1000  # only says when to stop: no schedule stretches with it
    phases: tuple[Phase, ...] = ()
    attach: Sources = static(())  # trained modules that run beside the task's
    start_from: Sources = static(())  # the first genomes; a later source's module wins
    # Replaces a modular task's controller. See `Rewired`.
    architecture: Architecture = static("as-given")
    match: Match = static("parameters")

    def check(self) -> None:
        for earlier, later in itertools.pairwise(self.phases):
            if later.at <= earlier.at:
                raise InputError(f"phases must be in order, but {later.at} follows {earlier.at}.")
        self.phase(0)  # works them all out

    @functools.cached_property
    def _experiments(self) -> list[Experiment]:
        first = self.experiment
        if self.architecture != "as-given":
            task = Rewired(inner=first.task, architecture=self.architecture, match=self.match)
            first = configure(dataclasses.replace(first, task=task))
        experiments = [first]
        for number, phase in enumerate(self.phases):
            try:
                experiments.append(
                    configure(first, phase.set if phase.restart else {"stages": (), **phase.set})
                )
            except InputError as error:
                raise InputError(f"In phases.{number}: {error}") from None
        return experiments

    def phase(self, number: int) -> Experiment:
        """Phase 0 is the run's own experiment."""
        return self._experiments[number]

    def over_seeds(self, count: int) -> list["Recipe"]:
        """Copies with consecutive seeds. They share the phases, which are slow to work out."""
        if self.seed + count > 2**32:
            raise InputError(f"{count} seeds from seed = {self.seed} on pass the last, 2**32 - 1.")
        copies = [copy.copy(self) for _ in range(count)]
        for seed, recipe in enumerate(copies, self.seed):
            object.__setattr__(recipe, "seed", seed)
        return copies

    @property
    def description(self) -> dict[str, Any]:
        attached = sorted(getattr(self.experiment.task, "attached", ()))
        return {"task": self.task_name, "attached": attached, "settings": describe(self)}

    def phase_end(self, number: int) -> int:
        ends = [phase.at for phase in self.phases[number:]]
        return min([*ends, self.generations])


def merged(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> dict[str, Any]:
    """Two tables of dotted keys. Naming another optimiser drops the earlier one's settings."""
    name = "optimiser.name"
    replaced = name in later and later[name] != earlier.get(name)
    kept = {k: v for k, v in earlier.items() if not (replaced and k.startswith("optimiser."))}
    return kept | dict(later)


def require_same(folder: object, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Refuse to continue stored work under other settings."""
    for key in stored:
        if stored[key] != wanted.get(key):
            raise InputError(
                f"{folder} holds work with {key} = {stored[key]}, not {wanted.get(key)}. Repeat "
                "the earlier command to continue it, or choose another folder."
            )
