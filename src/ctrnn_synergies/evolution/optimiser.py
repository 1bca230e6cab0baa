"""The contract that every optimiser meets."""

import abc
import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ctrnn_synergies import names
from ctrnn_synergies.configuration import MAX_COUNT, settings
from ctrnn_synergies.extension import Registry

Genomes = Float[Array, "individual gene"]
Fitness = Float[Array, " individual"]
# Higher is better, and a value that is not finite marks a failure. The second result is any
# pytree, which the optimiser hands back in its `Info`.
Objective = Callable[[Genomes], tuple[Fitness, Any]]


class Info(NamedTuple):
    """A generation's `fitness`, its count of `failures`, and the objective's `details`."""

    fitness: Fitness  # with failures as -inf
    failures: Int[Array, ""]
    details: Any

    @classmethod
    def of(cls, fitness: Fitness, details: Any) -> "Info":
        """Rank NaN and both infinities last, and count them."""
        finite = jnp.isfinite(fitness)
        return cls(jnp.where(finite, fitness, -jnp.inf), jnp.sum(~finite), details)


@settings
class Optimiser(abc.ABC):
    """A search over genomes, whose genes lie between 0 and 1. Subclass it under `@settings`.

    `init`, `step` and `candidates` are required, and are pure. Fields that you add become the
    settings `optimiser.*`. Use it as `evolve(task, optimiser=Mine())`, or by `module:object`.
    """

    # Whether `step` differentiates the objective, for which the rollouts must be prepared.
    uses_gradients: ClassVar[bool] = False

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray, genomes: Genomes) -> Any:
        """The state of a search that starts from these genomes, the most promising first.

        It is any pytree of arrays. After `start_from`, the genomes may all be the same.
        """

    @abc.abstractmethod
    def step(self, key: PRNGKeyArray, state: Any, objective: Objective) -> tuple[Any, Info]:
        """One generation: the next state, and `Info.of(*objective(genomes))`, called once."""

    @abc.abstractmethod
    def candidates(self, state: Any) -> Genomes:
        """The genomes worth validating or seeding another search from, the most promising first."""

    def check_population(self, size: int, genes: int) -> None:
        """Raise `InputError` if the optimiser cannot work with such a population."""
        return None

    def tuned(self, tuning: float) -> dict[str, Any]:
        """The fields that make its steps small (0.1), middling (0.3) or large (1), for `compare`.

        By default, the first field with one of the usual names is set in proportion.
        """
        own = {field.name for field in dataclasses.fields(self)}
        return next(({x: size * tuning} for x, size in _LARGE_STEPS.items() if x in own), {})

    def stretched(self, factor: float) -> dict[str, Any]:
        """The fields that suit a run with `factor` times the generations, for `compare`.

        By default, those whose names end in `generations` are scaled.
        """
        names = (x.name for x in dataclasses.fields(self) if x.name.endswith("generations"))
        return {x: min(max(1, round(getattr(self, x) * factor)), MAX_COUNT) for x in names}

    @property
    def name(self) -> str:
        return OPTIMISERS.name_of(self)


_LARGE_STEPS = {"step_size": 0.15, "mutation_size": 0.5, "learning_rate": 0.03}

OPTIMISERS: Registry[Optimiser] = Registry(
    "optimiser", names.OPTIMISERS, lambda: Optimiser, "optimiser=..."
)


def reflect(genes: Array) -> Array:
    """Fold genes back into [0, 1] as mirrors would, so that the bounds collect no pile of genes."""
    return jnp.abs(genes - 2 * jnp.round(genes / 2))


def either(condition: Array, new: Any, old: Any) -> Any:
    """The pytree `new` if the condition holds, else `old`, with the types of `old`."""
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b).astype(b.dtype), new, old)


def branch(condition: Array, costly: Callable[[], Any], usual: Callable[[], Any]) -> Any:
    """`costly()` if the `condition` holds, else `usual()`, for a step that is seldom due.

    Where runs go side by side, `jax.lax.cond` would compute both branches in every generation.
    This skips the costly one unless it is due in some run.
    """
    return jax.lax.cond(_in_any_run(condition), lambda: either(condition, costly(), usual()), usual)


@jax.custom_batching.custom_vmap
def _in_any_run(condition: Array) -> Array:
    return condition


@_in_any_run.def_vmap
def _over_runs(size: int, is_batched: list[bool], conditions: Array) -> tuple[Array, bool]:
    return _in_any_run(conditions.any(axis=0) if is_batched[0] else conditions), False
