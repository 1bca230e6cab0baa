"""Harvey's microbial genetic algorithm, with a whole round of tournaments at a time."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from ctrnn_synergies.configuration import Count, Fraction, NonNegative, settings
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.optimiser import Genomes, Info, Objective, Optimiser
from ctrnn_synergies.evolution.optimisers.truncation_ga import vector_mutation


class State(NamedTuple):
    ring: Genomes  # each individual keeps its place
    ranking: Int[Array, " individual"]  # those places, the last round's fittest winner first


@settings
class MicrobialGA(Optimiser):
    """Neighbours on a ring meet in pairs. The loser takes genes from the winner, and mutates.

    In a generation everyone is scored once and has one tournament, so it counts as half the
    population in tournaments. A winner never changes.
    """

    infection: Fraction = 0.5  # the chance that the loser takes each of the winner's genes
    mutation_size: NonNegative = 0.2
    deme: Count = 5  # about how many places apart two rivals can be

    def check_population(self, size: int, genes: int) -> None:
        if size % 2:
            raise InputError(
                f"The microbial GA pairs everyone off, so make population = {size} even."
            )

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> State:
        return State(genomes, jnp.arange(len(genomes)))

    def _rivals(self, key: PRNGKeyArray, size: int) -> Int[Array, "pair 2"]:
        """Everyone strays along the ring, which is then cut at a random place and paired off."""
        stray_key, cut_key = jax.random.split(key)
        order = jnp.argsort(jnp.arange(size) + self.deme * jax.random.uniform(stray_key, (size,)))
        return ((order + jax.random.randint(cut_key, (), 0, size)) % size).reshape(-1, 2)

    def step(self, key: PRNGKeyArray, state: State, objective: Objective) -> tuple[State, Info]:
        pair_key, infection_key, mutation_key = jax.random.split(key, 3)
        info = Info.of(*objective(state.ring))
        first, second = self._rivals(pair_key, len(state.ring)).T
        first_wins = info.fitness[first] >= info.fitness[second]
        winners, losers = jnp.where(first_wins, first, second), jnp.where(first_wins, second, first)
        infected = jax.random.uniform(infection_key, state.ring[losers].shape) < self.infection
        mixed = jnp.where(infected, state.ring[winners], state.ring[losers])
        ring = state.ring.at[losers].set(vector_mutation(mutation_key, mixed, self.mutation_size))
        best_first = jnp.argsort(info.fitness[winners], descending=True)
        return State(ring, jnp.concatenate([winners[best_first], losers[best_first]])), info

    def candidates(self, state: State) -> Genomes:
        return state.ring[state.ranking]
