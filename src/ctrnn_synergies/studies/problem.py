"""A task as other libraries' searches see it: genomes in, and scores out."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.configuration import dotted
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import generation
from ctrnn_synergies.evolution.experiment import MAX_POPULATION, Experiment
from ctrnn_synergies.evolution.veto import apply_vetoes
from ctrnn_synergies.networks.input_scaling import Statistics
from ctrnn_synergies.rollout import Score, Task, batch
from ctrnn_synergies.studies import identity, presets
from ctrnn_synergies.studies.recipe import RUN_SETTINGS, Recipe, merged
from ctrnn_synergies.studies.results import Result
from ctrnn_synergies.studies.unevolved import result_of
from ctrnn_synergies.studies.whole_call import whole_call

_OF_OUR_SEARCH = RUN_SETTINGS - {
    "trials_per_evaluation", "fixed_trials", "aggregator", "vetoes", "engine", "attach"
}  # fmt: skip
_GENOMES_FOR_SCALING = 64


class Problem:
    """A task for a search of your own, or of pyribs, QDax, Optuna or pymoo.

    >>> problem = Problem("one-leg", steps=200)
    >>> scores = problem.score(problem.random_genomes(8))
    >>> problem.gene_count, scores.fitness.shape, sorted(scores.metrics)
    (15, (8,), ['stance_share', 'stride_rate'])

    `task`, `preset`, `settings` and further keywords are as in `evolve`, but settings of our own
    search, such as `population` and `stages`, are refused. A genome has `gene_count` genes
    between 0 and 1.
    """

    @whole_call()
    def __init__(
        self,
        task: str | Task | Recipe,
        *,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        **more_settings: Any,
    ) -> None:
        changes = merged(dotted(settings or {}), dotted(more_settings))
        for key in (key for key in changes if key.partition(".")[0] in _OF_OUR_SEARCH):
            raise InputError(
                f"{key} belongs to `evolve`'s own search, so a Problem has no use for it."
            )
        self._recipe = identity.stamped(presets.make_recipe(task, preset, changes))
        self._experiment = self._recipe.phase(0)
        self._blank = self._experiment.task.controller
        self._statistics = self._blank.statistics
        if self._statistics:  # fixed once, so that a genome means the same throughout the search
            sample = self.random_genomes(_GENOMES_FOR_SCALING)
            self._statistics = _scored(self._experiment, sample, self._statistics, np.uint32(0))[1]

    @property
    def gene_count(self) -> int:
        """The length of a genome."""
        return self._blank.gene_count

    def random_genomes(self, count: int, seed: int = 0) -> Float[np.ndarray, "genome gene"]:
        """`count` genomes from a `seed`, drawn as `evolve` draws its first ones."""
        if not 1 <= count <= MAX_POPULATION:
            raise InputError(f"Ask for 1 to {MAX_POPULATION:,} genomes, not {count}.")
        keys = jax.random.split(jax.random.key(_checked_seed(seed)), count)
        return np.array(jax.vmap(self._blank.random_genome)(keys), float)

    def score(self, genomes: ArrayLike, seed: ArrayLike = 0) -> Score:
        """The `fitness`, `error` and `metrics` of one genome, or of each row of `genomes`.

        All meet the same training trials, which follow from the `seed`. The fitness is as in
        `evolve`, and the others are means. A genome whose rollout diverges gets NaN. Genes are
        clipped to their range. This also works inside `jax.jit`.
        """
        genes = self._checked(genomes, (1, 2))
        rows, seed = jnp.atleast_2d(genes), _checked_seed(seed)
        scores = _scored(self._experiment, rows, self._statistics, seed)[0]
        return jax.tree.map(lambda x: x if genes.ndim == 2 else x[0], jax.device_get(scores))

    def result(self, genome: ArrayLike) -> Result:
        """One `genome` as a `Result`, with its scores on fresh trials."""
        genes = self._checked(genome, (1,))
        if not np.isfinite(genes).all():
            raise InputError("The genome's genes are not all finite.")
        controller = jax.device_get(self._blank.with_statistics(self._statistics).decode(genes))
        traits = {
            k: dataclasses.replace(x, value=float(x.value)) for k, x in controller.traits.items()
        }
        return result_of(self._recipe, dataclasses.replace(controller, traits=traits), "a genome")

    def _checked(self, genomes: Any, dimensions: tuple[int, ...]) -> Array:
        genes = jnp.asarray(genomes, float)
        if genes.ndim not in dimensions or genes.shape[-1] != self.gene_count or not genes.size:
            several = ", and several are the rows of a matrix" * (2 in dimensions)
            raise InputError(
                f"A genome has {self.gene_count} genes{several}. This has the shape {genes.shape}."
            )
        return jnp.clip(genes, 0, 1)

    def __repr__(self) -> str:
        return f"Problem({self._recipe.task_name!r}, gene_count={self.gene_count})"


def _checked_seed(seed: Any) -> Any:
    if isinstance(seed, jax.Array) and not seed.shape and jnp.issubdtype(seed.dtype, jnp.integer):
        return seed.astype(jnp.uint32)
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise InputError(f"A seed is a whole number from 0 to 2**32 - 1, not {seed!r}.")
    return np.uint32(seed)


@jax.jit
def _scored(
    experiment: Experiment, genomes: Array, statistics: Statistics, seed: Array
) -> tuple[Score, Statistics]:
    trials = experiment.training_trials(jax.random.key(seed))
    outcomes = batch.outcomes(experiment.task, genomes, trials, statistics, experiment.engine)
    each = outcomes.score
    fitness, _ = apply_vetoes(experiment.vetoes, experiment.aggregator(each.fitness), each.metrics)
    means = jax.tree.map(lambda x: x.mean(axis=1), each)
    return means._replace(fitness=fitness), generation.updated_statistics(statistics, outcomes)
