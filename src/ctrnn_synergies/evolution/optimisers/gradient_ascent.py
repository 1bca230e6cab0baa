"""Refinement by gradients, taken through the rollouts."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies.configuration import Count, Fraction, Positive, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.optimiser import (
    Fitness,
    Genomes,
    Info,
    Objective,
    Optimiser,
    branch,
    either,
)

_MAX_COVARIANCE_ENTRIES = 100_000_000
_FORGETTING = 0.02  # per generation, of the fitness that ranks the climbers
_SQUARES_DECAY, _COVARIANCE_DECAY = 0.99, 0.998
_FIRST_TURN, _TURN_EVERY = 300, 50  # generations, of the axes that Adam works along


class Climber(NamedTuple):
    angles: Float[Array, " gene"]  # a gene is (1 + sin(angle)) / 2, so the climb has no walls
    adam: Any
    covariance: Float[Array, "gene gene"]  # of recent gradients
    axes: Float[Array, "gene gene"]


class State(NamedTuple):
    climbers: Climber
    recent_fitness: Fitness
    generation: Int[Array, ""]


def _genomes(angles: Array) -> Genomes:
    return (1 + jnp.sin(angles)) / 2


@settings
class GradientAscent(Optimiser):
    """Adam, for each individual by itself. A failed rollout or gradient costs it that step."""

    uses_gradients = True
    learning_rate: Positive = 0.007
    # The rate falls along a half cosine to this share of itself, over this many generations.
    final_share: Fraction = 0.02
    decay_generations: Count = 10_000
    max_gradient_norm: Positive = 1.0  # stick-slip friction makes a few gradients enormous
    # Run Adam along the gradients' principal axes, as SOAP does (Vyas et al., 2024). A few
    # directions, such as overall gain, hold most of the noise, and would slow all the others.
    whiten: bool = static(True)

    def check_population(self, size: int, genes: int) -> None:
        if self.whiten and size * genes**2 > _MAX_COVARIANCE_ENTRIES:
            raise InputError(
                f"population = {size} with {genes} genes is too large to whiten. Use a smaller "
                "population, or set optimiser.whiten = false."
            )

    def _adam(self) -> Any:
        return optax.scale_by_adam(b2=_SQUARES_DECAY, eps=1e-6)

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> State:
        def climber(genome: Array) -> Climber:
            axes = jnp.eye(len(genome) if self.whiten else 0)
            return Climber(jnp.arcsin(2 * genome - 1), self._adam().init(genome), 0 * axes, axes)

        return State(jax.vmap(climber)(genomes), jnp.zeros(len(genomes)), jnp.int32(0))

    def step(self, key: PRNGKeyArray, state: State, objective: Objective) -> tuple[State, Info]:
        fitness, pull_back, details = jax.vjp(
            lambda angles: objective(_genomes(angles)), state.climbers.angles, has_aux=True
        )
        info, (gradients,) = Info.of(fitness, details), pull_back(jnp.ones_like(fitness))
        progress = jnp.minimum(state.generation / self.decay_generations, 1)
        share = self.final_share + (1 - self.final_share) * (1 + jnp.cos(jnp.pi * progress)) / 2
        climbers = jax.vmap(self._climb, (0, 0, 0, None))(state.climbers, gradients, fitness, share)
        generation = state.generation + 1
        if self.whiten:
            due = (generation >= _FIRST_TURN) & (generation % _TURN_EVERY == 0)
            moved = climbers
            climbers = branch(due, lambda: jax.vmap(_turn)(moved), lambda: moved)
        # A climber whose rollout failed ranks last, and starts a new average if it recovers.
        known = jnp.isfinite(state.recent_fitness + info.fitness) & (state.generation > 0)
        recent = (1 - _FORGETTING) * state.recent_fitness + _FORGETTING * info.fitness
        return State(climbers, jnp.where(known, recent, info.fitness), generation), info

    def _climb(self, climber: Climber, gradient: Array, fitness: Array, share: Array) -> Climber:
        angles, adam, covariance, axes = climber
        norm = jnp.linalg.norm(gradient)
        gradient = gradient / jnp.maximum(norm / self.max_gradient_norm, 1)
        direction, adam = self._adam().update(gradient @ axes if self.whiten else gradient, adam)
        if self.whiten:
            direction = axes @ direction
            covariance = optax.update_moment(
                jnp.outer(gradient, gradient), covariance, _COVARIANCE_DECAY, 1
            )
        moved = Climber(angles + self.learning_rate * share * direction, adam, covariance, axes)
        return either(jnp.isfinite(fitness + norm), moved, climber)

    def candidates(self, state: State) -> Genomes:
        return _genomes(state.climbers.angles[jnp.argsort(state.recent_fitness, descending=True)])


def _turn(climber: Climber) -> Climber:
    """Move Adam's averages to the present principal axes."""
    (variances, axes), adam = jnp.linalg.eigh(climber.covariance), climber.adam
    count = jnp.maximum(adam.count, 1)
    squares = jnp.maximum(variances, 1e-7 * variances[-1])
    squares *= (1 - _SQUARES_DECAY**count) / (1 - _COVARIANCE_DECAY**count)  # the starts from 0
    return climber._replace(
        adam=adam._replace(mu=climber.axes @ adam.mu @ axes, nu=squares), axes=axes
    )
