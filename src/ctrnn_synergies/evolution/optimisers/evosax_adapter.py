"""Any of evosax's algorithms, behind the `Optimiser` contract."""

import dataclasses
import functools
import inspect
import types
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from evosax.algorithms import algorithms, population_based_algorithms
from jaxtyping import Array, Bool, PRNGKeyArray

from ctrnn_synergies import names
from ctrnn_synergies.configuration import Count, Positive, settings, static
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution.optimiser import (
    Fitness,
    Genomes,
    Info,
    Objective,
    Optimiser,
    branch,
    either,
    reflect,
)

_MIN_POPULATION = 4
# These estimate a gradient, which Adam follows. The others have an update rule of their own.
_FOLLOW_A_GRADIENT = {"ARS", "ASEBO", "ESMC", "GuidedES", "Open_ES", "PGPE"}
# These move only along the differences between individuals, so repeated genomes are spread out.
_NEED_VARIETY, _VARIETY = {"DifferentialEvolution", "PSO"}, 0.2


class State(NamedTuple):
    search: Any  # evosax's own state
    ranked: Genomes  # the last generation, best first
    started: Bool[Array, ""]


@settings
class Evosax(Optimiser):
    """The search is unbounded, and its points are reflected into [0, 1] to be scored."""

    algorithm: str = static("CMA_ES", hidden=True)
    step_size: Positive = 0.05  # the standard deviation; only the first one, where that adapts
    learning_rate: Positive = 0.01  # Adam's, for algorithms that follow an estimated gradient
    # CMA_ES: generations between decompositions of the covariance, which changes only slowly.
    decompose_every: Count = 1

    def check_population(self, size: int, genes: int) -> None:
        try:
            _try_population(self.algorithm, size, genes)
        except (AssertionError, ValueError) as error:
            raise InputError(f"{self.algorithm} cannot use population = {size}. {error}") from None

    def _algorithm(self, genomes: Genomes) -> tuple[Any, Any]:
        kind, (size, genes) = algorithms[self.algorithm], genomes.shape
        offered = {
            "std_schedule": lambda generation: jnp.asarray(self.step_size, float),
            "sampling_fn": lambda key: jax.random.uniform(key, (genes,)),
        }
        if self.algorithm in _FOLLOW_A_GRADIENT:
            offered["optimizer"] = optax.adam(self.learning_rate)
        accepted = inspect.signature(kind).parameters
        with jax.ensure_compile_time_eval():  # the constructors derive shapes from JAX arrays
            options = {name: value for name, value in offered.items() if name in accepted}
            algorithm = kind(size, jnp.zeros(genes), **options)
            params = algorithm.default_params
        known = {field.name for field in dataclasses.fields(params)}
        if "radius_max" in known:
            least = params.radius_min / params.radius_max * self.step_size
            params = params.replace(radius_min=least, radius_max=self.step_size)
        if "std_init" in known:
            params = params.replace(std_init=self.step_size)
        return algorithm, params

    @property
    def _keeps_population(self) -> bool:
        return self.algorithm in population_based_algorithms

    def init(self, key: PRNGKeyArray, genomes: Genomes) -> State:
        algorithm, params = self._algorithm(genomes)
        if self.algorithm in _NEED_VARIETY:
            genomes = _spread_out(jax.random.fold_in(key, 1), genomes)
        start = (genomes, jnp.zeros(len(genomes))) if self._keeps_population else (genomes[0],)
        search = algorithm.init(key, *start, params)
        if self.algorithm == "xNES":  # evosax puts the step size in this factor as well as in `std`
            search = search.replace(B=jnp.eye(genomes.shape[1]))
        # Weak types would change after one step, and cost a second compile.
        search = jax.tree.map(lambda x: jnp.asarray(x, x.dtype), search)
        return State(search, genomes, jnp.bool_(False))

    def _ask(self, algorithm: Any, key: PRNGKeyArray, search: Any, params: Any) -> Any:
        if self.algorithm != "CMA_ES":
            return algorithm.ask(key, search, params)

        def along_known_axes() -> Any:
            noise = jax.random.normal(key, (algorithm.population_size, algorithm.num_dims))
            return search.mean + search.std * (noise * search.D) @ search.B.T, search

        is_due = search.generation_counter % self.decompose_every == 0
        return branch(is_due, lambda: algorithm.ask(key, search, params), along_known_axes)

    def step(self, key: PRNGKeyArray, state: State, objective: Objective) -> tuple[State, Info]:
        algorithm, params = self._algorithm(state.ranked)
        ask_key, tell_key = jax.random.split(key)
        points, search = self._ask(algorithm, ask_key, state.search, params)
        if self._keeps_population:  # these start from a population that has been scored
            points = jnp.where(state.started, points, state.ranked)
        info = Info.of(*objective(reflect(points)))
        costs = _costs(info.fitness)
        search, _ = algorithm.tell(tell_key, points, costs, search, params)
        if self._keeps_population:
            search = either(state.started, search, algorithm.init(tell_key, points, costs, params))
        ranked = reflect(points)[jnp.argsort(info.fitness, descending=True)]
        # A generation in which everyone failed teaches nothing. On flat ground a step size can
        # also shrink until the update is NaN, which would end the search for good.
        spoilt = jax.tree.map(
            lambda new, old: jnp.any(jnp.isnan(new) > jnp.isnan(old)), search, state.search
        )
        usable = (info.failures < len(points)) & ~jnp.stack(jax.tree.leaves(spoilt)).any()
        return either(usable, State(search, ranked, jnp.bool_(True)), state), info

    def candidates(self, state: State) -> Genomes:
        if self._keeps_population:
            return state.ranked
        return jnp.concatenate([reflect(state.search.mean)[None], state.ranked[:-1]])


ALGORITHMS = types.SimpleNamespace(
    **{name: Evosax(algorithm=name) for name in names.OPTIMISERS if name in algorithms}
)


def _spread_out(key: PRNGKeyArray, genomes: Genomes) -> Genomes:
    """Each genome that repeats an earlier one is moved at random."""
    marks = genomes @ jax.random.normal(key, genomes.shape[1:])
    order = jnp.argsort(marks)
    repeats = (genomes[order[1:]] == genomes[order[:-1]]).all(axis=1)
    is_repeat = jnp.zeros(len(genomes), bool).at[order[1:]].set(repeats)
    moved = reflect(
        genomes + _VARIETY * jax.random.normal(jax.random.fold_in(key, 1), genomes.shape)
    )
    return jnp.where(is_repeat[:, None], moved, genomes)


@functools.lru_cache(maxsize=256)  # a sweep checks the same shapes for every run
def _try_population(name: str, size: int, genes: int) -> None:
    if size < _MIN_POPULATION:
        raise ValueError(f"It needs at least {_MIN_POPULATION}.")
    if name == "LM_MA_ES" and size >= 2 * genes:  # its update would be NaN
        raise ValueError(f"It needs fewer than {2 * genes}, twice the number of genes.")
    genomes = jax.ShapeDtypeStruct((size, genes), jnp.float32)
    jax.eval_shape(Evosax(algorithm=name).init, jax.random.key(0), genomes)


def _costs(fitness: Fitness) -> Fitness:
    """evosax minimises. Some algorithms average costs, so a failure gets a finite last place."""
    finite = jnp.isfinite(fitness)
    best, worst = jnp.max(fitness), jnp.min(jnp.where(finite, fitness, jnp.inf))
    return -jnp.where(finite, fitness, worst - (best - worst) - 1e-3 * (1 + jnp.abs(worst)))
