"""The chapter's optimiser: one parent, which a child replaces if it is no worse."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from ctrnn_synergies.configuration import NonNegative, settings
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.optimiser import Genomes, Info, Objective, Optimiser


def redraw(key: PRNGKeyArray, genomes: Genomes, mutations: float) -> Genomes:
    """Draw this many genes of each genome afresh, on average, and at least one."""
    luck, fresh = jax.random.uniform(key, (2, *genomes.shape))
    chosen = (luck * genomes.shape[1] < mutations) | (luck == luck.min(axis=1, keepdims=True))
    return jnp.where(chosen, fresh, genomes)


@settings
class HillClimber(Optimiser):
    """The population is the parent and its children, so the chapter's has a population of 2.

    The parent is scored again each time, since shaping and fresh trials change its fitness.
    """

    mutations: NonNegative = 5.0

    def check_population(self, size: int, genes: int) -> None:
        if size < 2:
            raise InputError("The hill climber needs population = 2 or more: a parent and a child.")

    def tuned(self, tuning: float) -> dict[str, Any]:
        return {"mutations": 15 * tuning}

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> Genomes:
        """The state is the parent, repeated."""
        return jnp.broadcast_to(genomes[0], genomes.shape)

    def step(self, key: PRNGKeyArray, state: Genomes, objective: Objective) -> tuple[Genomes, Info]:
        # The parent goes last, so that a child wins a tie.
        family = jnp.concatenate([redraw(key, state[:-1], self.mutations), state[-1:]])
        info = Info.of(*objective(family))
        best = jnp.where(info.failures < len(family), info.fitness.argmax(), -1)
        return jnp.broadcast_to(family[best], state.shape), info

    def candidates(self, state: Genomes) -> Genomes:
        return state
