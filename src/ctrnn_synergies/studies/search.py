"""Carry a recipe through its generations and phases, on the host."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from ctrnn_synergies import devices
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.generation import Champion, Info, State
from ctrnn_synergies.evolution.many_runs import Each, one_by_one
from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.storage.controller_file import ControllerFile
from ctrnn_synergies.storage.run_folder import Checkpoint
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import identity
from ctrnn_synergies.studies.first_genomes import Start, translate
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.whole_call import once

Arrays = dict[str, np.ndarray]


@jax.jit
def _decoded(blank: Controller, genome: jax.Array) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each module's parameters and each trait's value. `jit` would make their ranges float32."""
    decoded = blank.decode(genome)
    numbers = {name: module.numbers for name, module in decoded.modules.items()}
    return numbers, {key: trait.value for key, trait in decoded.traits.items()}


@functools.lru_cache(maxsize=4096)
def _keys(seed: int, phase: int) -> tuple[jax.Array, jax.Array]:
    """The keys that start a phase and that drive its generations."""
    with jax.default_device(devices.host()):
        return _split_seed(np.uint32(seed), phase)


@jax.jit
def _split_seed(seed: jax.Array, phase: int) -> tuple[jax.Array, jax.Array]:
    start, drive = jax.random.split(jax.random.fold_in(jax.random.key(seed), phase))
    return start, drive


@dataclasses.dataclass(frozen=True)
class Search:
    """A point in a run. It is immutable, so an interruption always leaves a consistent one."""

    recipe: Recipe
    phase: int
    state: State
    history: tuple[Arrays, ...] = ()  # in pieces, as they were run
    champions: Arrays = dataclasses.field(default_factory=dict)  # genomes by "phase/generation"

    @classmethod
    def start(cls, recipe: Recipe, first: Start) -> Search:
        return started([(recipe, first)])[0]

    @property
    def experiment(self) -> Experiment:
        return self.recipe.phase(self.phase)

    @property
    def key(self) -> jax.Array:
        return _keys(self.recipe.seed, self.phase)[1]

    @property
    def generation(self) -> int:
        return int(self.state.generation)

    @property
    def left_in_phase(self) -> int:
        return self.recipe.phase_end(self.phase) - self.generation

    def advance(self, at_most: int) -> Search:
        """Run some more generations, within one phase."""
        [now] = ready([self])
        count = min(at_most, now.left_in_phase)
        return now.after(*generation.run(now.key, now.state, now.experiment, count))

    def judged_again(self) -> Search:
        """With the champion's error as the task now gives it."""
        champion = self.state.champion
        if np.isinf(champion.error):  # nobody holds the title
            return self
        [error] = generation.validation_errors(
            champion.genome[None], champion.statistics, self.experiment
        )
        return dataclasses.replace(
            self, state=self.state._replace(champion=champion._replace(error=error))
        )

    def begun_afresh(self) -> Search:
        """With a new optimiser on the same genomes, since one may remember fitness values."""
        optimiser = _handed_to(self.phase, [self], one_by_one)[0].optimiser
        return dataclasses.replace(self, state=self.state._replace(optimiser=optimiser))

    def after(self, state: State, info: Info) -> Search:
        """This search with more generations, given their last state and their rows of `Info`."""
        count = int(state.generation) - self.generation
        columns = jax.tree.map(lambda x: x[:count], info)._asdict()
        genomes, errors, since, statistics = columns.pop("champion")
        numbers = np.arange(self.generation, int(state.generation), dtype=np.int32) + 1
        experiment, metrics = self.experiment, columns.pop("metrics")
        shaped = columns.pop("shaped")
        steps = columns.pop("steps") * experiment.passes
        own = {"generation": numbers, "phase": np.full_like(numbers, self.phase), **columns}
        own |= {"champion_error": errors, "steps": steps, **shaped}
        shaping_columns = ("successes",) * any(
            x.shaping.keys != [] for x in self.recipe.experiments
        )
        piece = own | named_beside({*own, *shaping_columns}, metrics)
        piece = {name: x.copy() for name, x in piece.items()}  # or it keeps a whole batch alive
        kept = np.hstack(
            [genomes, *(x.reshape(len(genomes), -1) for x in jax.tree.leaves(statistics))]
        )
        held = np.flatnonzero(errors < np.inf)
        places = dict(zip(since[held].tolist(), held.tolist(), strict=True))
        titled = {f"{self.phase}/{start}": kept[n].copy() for start, n in places.items()}
        history, champions = (*self.history, piece), self.champions | titled
        return dataclasses.replace(self, state=state, history=history, champions=champions)

    def population(self) -> Genomes:
        return generation.candidates(self.state, self.experiment)

    def columns(self) -> Arrays:
        """The history. A column that some phases lack is NaN in them."""
        names = dict.fromkeys(name for piece in self.history for name in piece)
        blanks = [np.full(len(piece["generation"]), np.nan, np.float32) for piece in self.history]
        pairs = list(zip(self.history, blanks, strict=True))
        return {name: np.concatenate([x.get(name, blank) for x, blank in pairs]) for name in names}

    def result(self) -> Result:
        return results_of([self], champions_of([self]))[0]

    def _result(self, champion: Champion, blank: Controller, numbers: Any, values: Any) -> Result:
        modules = {
            name: dataclasses.replace(module, parameters=numbers[name])
            for name, module in blank.modules.items()
        }
        traits = {
            key: dataclasses.replace(trait, value=float(values[key]))
            for key, trait in blank.traits.items()
        }
        provenance = self.recipe.description | {
            "evolved": list(blank.evolving),
            "code": identity.code_of(self.recipe),
            "phase": self.phase,
            "generation": int(champion.generation),
            "validation_error": float(champion.error),
        }
        stored = ControllerFile(
            Controller(modules=modules, traits=traits),
            provenance,
            self.experiment.task.attached,
            self.columns(),
            self.champions,
        )
        return Result(stored, known_task=self.experiment.task, known_recipe=self.recipe)

    def checkpoint(self, *, with_population: bool = True) -> Checkpoint:
        """The population is there for other runs to start from."""
        state = {
            name: np.asarray(x)
            for name, x in _named_leaves(generation.with_plain_keys(self.state)).items()
        }
        population = np.asarray(self.population() if with_population else ())
        return Checkpoint(
            self.generation, self.phase, population, state, self.columns(), self.champions
        )

    @classmethod
    def restore(cls, recipe: Recipe, checkpoint: Checkpoint) -> Search:
        phase = min(checkpoint.phase, len(recipe.phases))
        template, shapes = once(
            ("state", jax.tree.structure(recipe.phase(phase))),
            lambda: _state_shapes(recipe.phase(phase)),
        )
        leaves = []
        for name, expected in shapes.items():
            stored = checkpoint.state.get(name)
            if stored is None or stored.shape != expected.shape:
                raise InputError(
                    f"The checkpoint does not fit the run's settings, at {name}. Undo any edit to "
                    "the wiring or to run.json, or begin a new run with start_from set to this one."
                )
            leaves.append(np.asarray(stored, expected.dtype))
        state = jax.tree.unflatten(jax.tree.structure(template), leaves)
        state = generation.with_keys_as_in(template, state)
        history = (checkpoint.history,) if checkpoint.history else ()
        return cls(recipe, phase, state, history, checkpoint.champions)


def started(beginnings: Sequence[tuple[Recipe, Start]], each: Each = one_by_one) -> list[Search]:
    """This function and those below take runs of one shape, so that `each` can batch them."""
    rows = [
        (_keys(recipe.seed, 0)[0], recipe.phase(0), first.genomes, 0, first.statistics)
        for recipe, first in beginnings
    ]
    states = each(generation.init, rows)
    return [Search(recipe, 0, x) for (recipe, _), x in zip(beginnings, states, strict=True)]


def champions_of(searches: Sequence[Search], each: Each = one_by_one) -> list[Champion]:
    """The best so far, counting generations since the last validation. It alters no state."""
    return each(generation.choose_champion, [(x.state, x.experiment) for x in searches])


def ready(searches: Sequence[Search], each: Each = one_by_one) -> Sequence[Search]:
    """The searches, moved on to the next phase if their own is over."""
    if searches[0].left_in_phase > 0:
        return searches
    phase, moved = searches[0].phase + 1, []
    states = _handed_to(phase, searches, each)
    if restarts := searches[0].recipe.phases[phase - 1].restart:
        rows = [(_keys(x.recipe.seed, phase)[0], x.recipe.phase(phase)) for x in searches]
        states = [
            fresh._replace(generation=state.generation, champion=state.champion)
            for fresh, state in zip(each(generation.init, rows), states, strict=True)
        ]
    for search, state in zip(searches, states, strict=True):
        if (
            not restarts
            and search.recipe.phase(phase).shaping.keys
            and search.experiment.shaping.keys
        ):
            state = state._replace(shaping=search.state.shaping)
        moved.append(dataclasses.replace(search, phase=phase, state=state))
    return moved


def _handed_to(phase: int, searches: Sequence[Search], each: Each) -> list[State]:
    """New searches from the champions and the populations, which judge the champions afresh."""
    champions = champions_of(searches, each)
    populations = each(generation.candidates, [(x.state, x.experiment) for x in searches])
    heirs = [x.recipe.phase(phase) for x in searches]
    translations = [
        (np.vstack([best.genome, rest]), x.experiment.task.controller, heir.task.controller)
        for x, heir, best, rest in zip(searches, heirs, champions, populations, strict=True)
    ]
    translated = each(translate, translations)
    rows = [
        (_keys(x.recipe.seed, phase)[0], heir, genomes, x.generation, best.statistics)
        for x, heir, best, genomes in zip(searches, heirs, champions, translated, strict=True)
    ]
    return each(generation.init, rows)


def results_of(
    searches: Sequence[Search], champions: Sequence[Champion], each: Each = one_by_one
) -> list[Result]:
    champions = jax.tree.map(np.asarray, champions)
    rows = [
        (x.experiment.task.controller.with_statistics(best.statistics), best.genome)
        for x, best in zip(searches, champions, strict=True)
    ]
    parts = zip(searches, champions, rows, each(_decoded, rows), strict=True)
    return [x._result(best, row[0], *jax.tree.map(np.asarray, y)) for x, best, row, y in parts]


def _state_shapes(experiment: Experiment) -> tuple[State, dict[str, Any]]:
    template = jax.eval_shape(generation.init, jax.random.key(0), experiment)
    return template, _named_leaves(jax.eval_shape(generation.with_plain_keys, template))


def _named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves}
