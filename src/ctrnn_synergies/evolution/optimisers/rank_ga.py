"""Beer's genetic algorithm: linear ranking, stochastic universal sampling, and an elite."""

from typing import Annotated, NamedTuple

import jax
import jax.numpy as jnp
import pydantic
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from ctrnn_synergies.configuration import Fraction, NonNegative, Real, settings
from ctrnn_synergies.evolution.optimiser import Genomes, Info, Objective, Optimiser, either
from ctrnn_synergies.evolution.optimisers.truncation_ga import elite_count, vector_mutation


class State(NamedTuple):
    ranked: Genomes  # the last generation, best first
    sound: Int[Array, ""]  # how many of them did not fail


def sample_ranks(
    key: PRNGKeyArray, size: int, sound: ArrayLike, wanted: ArrayLike, max_offspring: float
) -> Int[Array, " individual"]:
    """Baker's sampling: evenly spaced pointers give each rank its expected count, to within one.

    The first `wanted` of the results are the sample, from among the best `sound` of `size` ranks.
    """
    ranks = jnp.arange(size)
    expected = max_offspring - 2 * (max_offspring - 1) * ranks / jnp.maximum(sound - 1, 1)
    edges = jnp.cumsum(expected * (ranks < sound))
    pointers = (ranks + jax.random.uniform(key)) * edges[-1] / jnp.maximum(wanted, 1)
    return jnp.minimum(jnp.searchsorted(edges, pointers, side="right"), sound - 1)


@settings
class RankGA(Optimiser):
    """An elite survives, and the other places go to children of parents drawn by their rank.

    A child is either a uniform cross of two parents or a mutant of one. The elite is scored again
    in each generation, since the trials are fresh.
    """

    # The children that the fittest can expect. The least fit can expect 2 less this.
    max_offspring: Annotated[Real, pydantic.Field(ge=1, le=2)] = 1.1
    elite_share: Fraction = 0.1
    crossover: Fraction = 0.5  # the chance that a child is a cross
    mutation_size: NonNegative = 0.2

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> State:
        return State(genomes, jnp.int32(len(genomes)))

    def step(self, key: PRNGKeyArray, state: State, objective: Objective) -> tuple[State, Info]:
        sample_key, mate_key, cross_key, gene_key, mutation_key = jax.random.split(key, 5)
        size, places = len(state.ranked), jnp.arange(len(state.ranked))
        elites = jnp.minimum(elite_count(self.elite_share, size), state.sound)
        sample = sample_ranks(sample_key, size, state.sound, size - elites, self.max_offspring)
        parents = state.ranked[jnp.roll(sample, elites)]
        mates = state.ranked[sample[jax.random.randint(mate_key, (size,), 0, size - elites)]]
        crosses = jnp.where(jax.random.bernoulli(gene_key, 0.5, parents.shape), mates, parents)
        is_cross = jax.random.uniform(cross_key, (size,)) < self.crossover
        is_cross &= (crosses != parents).any(axis=1)  # a mere copy mutates instead
        mutants = vector_mutation(mutation_key, parents, self.mutation_size)
        children = jnp.where(is_cross[:, None], crosses, mutants)
        children = jnp.where((places < elites)[:, None], state.ranked, children)
        info = Info.of(*objective(children))
        selected = State(children[jnp.argsort(info.fitness, descending=True)], size - info.failures)
        return either(info.failures < size, selected, state), info

    def candidates(self, state: State) -> Genomes:
        return state.ranked
