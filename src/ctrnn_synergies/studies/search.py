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
from ctrnn_synergies.studies.recipe import Recipe
from ctrnn_synergies.studies.results import Result

Arrays = dict[str, np.ndarray]


@functools.lru_cache(maxsize=4096)
def _keys(seed: int, phase: int) -> tuple[jax.Array, jax.Array]:
    """The keys that start a phase and that drive its generations."""
    start, drive = jax.random.split(jax.random.fold_in(jax.random.key(np.uint32(seed)), phase))
    return start, drive


@jax.jit
def translate(genomes: Genomes, source: Controller, target: Controller) -> Genomes:
    """The same networks in another controller's encoding, clipped to its ranges."""
    return jnp.clip(jax.vmap(lambda genome: target.encode(source.decode(genome)))(genomes), 0, 1)


@dataclasses.dataclass(frozen=True)
class Search:
    """A point in a run. It is immutable, so an interruption always leaves a consistent one."""

    recipe: Recipe
    phase: int
    state: State
    history: tuple[Arrays, ...] = ()  # in pieces, as they were run
    champions: Arrays = dataclasses.field(default_factory=dict)  # genomes by "phase/generation"

    @classmethod
    def start(cls, recipe: Recipe, seeds: Genomes | None = None) -> Search:
        return cls(recipe, 0, generation.init(_keys(recipe.seed, 0)[0], recipe.phase(0), seeds))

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
        experiment = self.recipe.phase(phase)
        genomes = jnp.concatenate([self.champion().genome[None], self.population()])
        seeds = translate(genomes, self.experiment.task.controller, experiment.task.controller)
        key = _keys(self.recipe.seed, phase)[0]
        state = generation.init(key, experiment, seeds, self.generation)
        if self.recipe.phases[self.phase].restart:
            fresh = generation.init(key, experiment)
            state = fresh._replace(generation=state.generation, champion=state.champion)
        elif experiment.shaping.keys and self.experiment.shaping.keys:
            state = state._replace(shaping=self.state.shaping)
        return dataclasses.replace(self, phase=phase, state=state)

    def after(self, state: State, info: Info) -> Search:
        """This search with more generations, given their last state and their rows of `Info`."""
        columns = info._asdict()
        genomes, errors, since = columns.pop("champion")
        numbers = np.arange(self.generation, int(state.generation), dtype=np.int32) + 1
        experiment, metrics = self.experiment, columns.pop("metrics")
        shaped = columns.pop("shaped")
        steps = columns.pop("steps_per_individual") * experiment.population * experiment.passes
        own = {"generation": numbers, "phase": np.full_like(numbers, self.phase), **columns}
        own |= {"champion_error": errors, "steps": steps, **shaped}
        piece = own | {f"task_{name}" if name in own else name: x for name, x in metrics.items()}
        crowned = {
            f"{self.phase}/{since[n]}": genomes[n].copy() for n in np.flatnonzero(errors < np.inf)
        }
        history, champions = (*self.history, piece), self.champions | crowned
        return dataclasses.replace(self, state=state, history=history, champions=champions)

    def champion(self) -> Champion:
        """The best so far, counting generations since the last validation. It alters no state."""
        return generation.crown(self.state, self.experiment)

    def population(self) -> Genomes:
        return _candidates(self.experiment, self.state)

    def columns(self) -> Arrays:
        names = self.history[-1] if self.history else {}
        return {name: np.concatenate([piece[name] for piece in self.history]) for name in names}

    def result(self) -> Result:
        champion, blank = self.champion(), self.experiment.task.controller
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
            "evolved": sorted(name for name, x in blank.modules.items() if x.parameters is None),
            "phase": self.phase,
            "generation": int(champion.generation),
            "validation_error": float(champion.error),
        }
        attached = getattr(self.recipe.experiment.task, "attached", {})
        stored = ControllerFile(
            Controller(modules=modules, traits=traits),
            provenance,
            attached,
            self.columns(),
            self.champions,
        )
        return Result(stored, known_recipe=self.recipe)

    def checkpoint(self) -> Checkpoint:
        state = {name: np.asarray(x) for name, x in _named_leaves(self.state).items()}
        population = np.asarray(self.population())
        return Checkpoint(
            self.generation, self.phase, population, state, self.columns(), self.champions
        )

    @classmethod
    def restore(cls, recipe: Recipe, checkpoint: Checkpoint) -> Search:
        phase = min(checkpoint.phase, len(recipe.phases))
        template = jax.eval_shape(generation.init, jax.random.key(0), recipe.phase(phase))
        leaves = []
        for name, expected in _named_leaves(template).items():
            stored = checkpoint.state.get(name)
            if stored is None or stored.shape != expected.shape:
                raise InputError(
                    f"The checkpoint does not fit the run's settings, at {name}. Undo any edit to "
                    "run.json, or begin a new run with start_from set to this one."
                )
            leaves.append(jnp.asarray(stored, expected.dtype))
        state = jax.tree.unflatten(jax.tree.structure(template), leaves)
        history = (checkpoint.history,) if checkpoint.history else ()
        return cls(recipe, phase, state, history, checkpoint.champions)


@jax.jit
def _candidates(experiment: Experiment, state: State) -> Genomes:
    return experiment.optimiser.candidates(state.optimiser)


def _named_leaves(tree: Any) -> dict[str, Any]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="."): x for path, x in leaves}
