"""Carry a recipe through its generations and phases, on the host."""

from __future__ import annotations

import dataclasses
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.experiment import Experiment
from ctrnn_synergies.evolution.generation import Champion, Info, State
from ctrnn_synergies.evolution.optimiser import Genomes
from ctrnn_synergies.networks.controller import Controller
from ctrnn_synergies.storage.controller_file import ControllerFile
from ctrnn_synergies.storage.run_folder import Checkpoint
from ctrnn_synergies.storage.tables import named_beside
from ctrnn_synergies.studies import identity
from ctrnn_synergies.studies.first_genomes import Start, translate
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.results import Result

Arrays = dict[str, np.ndarray]


@functools.lru_cache(maxsize=4096)
def _keys(seed: int, phase: int) -> tuple[jax.Array, jax.Array]:
    """The keys that start a phase and that drive its generations."""
    start, drive = jax.random.split(jax.random.fold_in(jax.random.key(np.uint32(seed)), phase))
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
        key = _keys(recipe.seed, 0)[0]
        return cls(
            recipe, 0, generation.init(key, recipe.phase(0), first.genomes, 0, first.statistics)
        )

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
        now = self.ready()
        count = min(at_most, now.left_in_phase)
        return now.after(*generation.run(now.key, now.state, now.experiment, count))

    def ready(self) -> Search:
        """This search, moved on to the next phase if its own is over."""
        if self.left_in_phase > 0:
            return self
        phase = self.phase + 1
        experiment, state = self.recipe.phase(phase), self._handed_to(phase, self.champion())
        if self.recipe.phases[self.phase].restart:
            fresh = generation.init(_keys(self.recipe.seed, phase)[0], experiment)
            state = fresh._replace(generation=state.generation, champion=state.champion)
        elif experiment.shaping.keys and self.experiment.shaping.keys:
            state = state._replace(shaping=self.state.shaping)
        return dataclasses.replace(self, phase=phase, state=state)

    def _handed_to(self, phase: int, champion: Champion) -> State:
        """A new search from a champion and the population, which judges the champion afresh."""
        experiment, key = self.recipe.phase(phase), _keys(self.recipe.seed, phase)[0]
        genomes = jnp.concatenate([champion.genome[None], self.population()])
        genomes = translate(genomes, self.experiment.task.controller, experiment.task.controller)
        return generation.init(key, experiment, genomes, self.generation, champion.statistics)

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
        optimiser = self._handed_to(self.phase, self.champion()).optimiser
        return dataclasses.replace(self, state=self.state._replace(optimiser=optimiser))

    def after(self, state: State, info: Info) -> Search:
        """This search with more generations, given their last state and their rows of `Info`."""
        columns = info._asdict()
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
        kept = np.hstack(
            [genomes, *(x.reshape(len(genomes), -1) for x in jax.tree.leaves(statistics))]
        )
        titled = {
            f"{self.phase}/{since[n]}": kept[n].copy() for n in np.flatnonzero(errors < np.inf)
        }
        history, champions = (*self.history, piece), self.champions | titled
        return dataclasses.replace(self, state=state, history=history, champions=champions)

    def champion(self) -> Champion:
        """The best so far, counting generations since the last validation. It alters no state."""
        return generation.choose_champion(self.state, self.experiment)

    def population(self) -> Genomes:
        return generation.candidates(self.state, self.experiment)

    def columns(self) -> Arrays:
        """The history. A column that some phases lack is NaN in them."""
        names = dict.fromkeys(name for piece in self.history for name in piece)
        blanks = [np.full(len(piece["generation"]), np.nan, np.float32) for piece in self.history]
        pairs = list(zip(self.history, blanks, strict=True))
        return {name: np.concatenate([x.get(name, blank) for x, blank in pairs]) for name in names}

    def result(self) -> Result:
        champion, blank = self.champion(), self.experiment.task.controller
        blank = blank.with_statistics(jax.device_get(champion.statistics))
        decoded = jax.device_get(jax.jit(Controller.decode)(blank, champion.genome))
        # Through `jit` the ranges became float32 too, so only the parameters are taken.
        modules = {
            name: dataclasses.replace(module, parameters=decoded.modules[name].numbers)
            for name, module in blank.modules.items()
        }
        traits = {
            key: dataclasses.replace(trait, value=float(decoded.traits[key].value))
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

    def checkpoint(self) -> Checkpoint:
        state = {
            name: np.asarray(x)
            for name, x in _named_leaves(generation.with_plain_keys(self.state)).items()
        }
        population = np.asarray(self.population())
        return Checkpoint(
            self.generation, self.phase, population, state, self.columns(), self.champions
        )

    @classmethod
    def restore(cls, recipe: Recipe, checkpoint: Checkpoint) -> Search:
        phase = min(checkpoint.phase, len(recipe.phases))
        template = jax.eval_shape(generation.init, jax.random.key(0), recipe.phase(phase))
        leaves = []
        for name, expected in _named_leaves(
            jax.eval_shape(generation.with_plain_keys, template)
        ).items():
            stored = checkpoint.state.get(name)
            if stored is None or stored.shape != expected.shape:
                raise InputError(
                    f"The checkpoint does not fit the run's settings, at {name}. Undo any edit to "
                    "the wiring or to run.json, or begin a new run with start_from set to this one."
                )
            leaves.append(jnp.asarray(stored, expected.dtype))
        state = jax.tree.unflatten(jax.tree.structure(template), leaves)
        state = generation.with_keys_as_in(template, state)
        history = (checkpoint.history,) if checkpoint.history else ()
        return cls(recipe, phase, state, history, checkpoint.champions)


def _named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves}
