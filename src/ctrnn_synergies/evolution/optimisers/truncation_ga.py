"""The thesis's genetic algorithm: generational, with truncation selection and vector mutation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ctrnn_synergies.configuration import Fraction, NonNegative, settings
from ctrnn_synergies.evolution.optimiser import Genomes, Info, Objective, Optimiser, either, reflect


class State(NamedTuple):
    ranked: Genomes  # the last generation, best first
    eligible: jax.Array  # how many of them may be parents


def vector_mutation(key: PRNGKeyArray, genomes: Genomes, size: float) -> Genomes:
    """Move each genome in a uniformly random direction, by one Gaussian distance of s.d. `size`."""
    direction_key, distance_key = jax.random.split(key)
    directions = jax.random.normal(direction_key, genomes.shape)
    distances = size * jax.random.normal(distance_key, (len(genomes), 1))
    return reflect(genomes + distances * directions / jnp.linalg.norm(directions, axis=1)[:, None])


def elite_count(share: float, size: int) -> jax.Array:
    """A share above 0 keeps at least one."""
    return jnp.maximum(jnp.round(share * size), share > 0).astype(jnp.int32)


@settings
class TruncationGA(Optimiser):
    """The best share of a generation have equally many mutated children. Only an elite survives."""

    parent_share: Fraction = 1 / 3  # the best 10 of 30
    mutation_size: NonNegative = 0.5
    elite_share: Fraction = 0.0  # the best share, at most the parents, goes on unchanged

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> State:
        return State(genomes, jnp.int32(len(genomes)))

    def step(self, key: PRNGKeyArray, state: State, objective: Objective) -> tuple[State, Info]:
        size = len(state.ranked)
        parents = state.ranked[jnp.arange(size) % state.eligible]
        children = vector_mutation(key, parents, self.mutation_size)
        # Each takes the place of one of its own children.
        elites = jnp.minimum(elite_count(self.elite_share, size), state.eligible)
        children = jnp.where((jnp.arange(size) < elites)[:, None], parents, children)
        info = Info.of(*objective(children))
        eligible = jnp.minimum(jnp.round(self.parent_share * size), size - info.failures)
        ranked = children[jnp.argsort(info.fitness, descending=True)]
        selected = State(ranked, jnp.maximum(eligible, 1).astype(jnp.int32))
        # If every child failed, their parents try again.
        return either(info.failures < size, selected, state), info

    def candidates(self, state: State) -> Genomes:
        return state.ranked
