"""Incremental shaping: each success makes the task a little harder, for each run, inside `jit`."""

import dataclasses
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from ctrnn_synergies.configuration import (
    Count,
    Real,
    Table,
    configure,
    get,
    replace_leaf,
    settings,
    static,
)
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.evolution import changes
from ctrnn_synergies.evolution.optimiser import Fitness


class State(NamedTuple):
    successes: Int[Array, ""]
    stalls: Int[Array, ""]
    failures: Int[Array, ""]  # evaluations since the last success or stall


@settings
class Shaping:
    """Adds to numeric settings, which stop at their `limit`. With empty tables it does nothing."""

    on_success: Table = dataclasses.field(default_factory=dict)  # such as the object's distance
    on_stall: Table = dataclasses.field(default_factory=dict)  # such as the trial's length
    limit: Table = dataclasses.field(default_factory=dict)
    success: Real = 1.0  # the fitness that someone must exceed
    patience: Count = 100  # failed evaluations that make a stall
    # Also run the last trials that were mastered, and veto whoever succeeds at neither.
    retain: bool = static(False)

    @property
    def keys(self) -> list[str]:
        return sorted({*self.on_success, *self.on_stall})

    def init(self) -> State | None:
        return State(jnp.int32(0), jnp.int32(0), jnp.int32(0)) if self.keys else None

    def step(self, state: State | None, fitness: Fitness) -> State | None:
        """The state after a generation with these results."""
        if state is None:
            return None
        succeeded = fitness.max() > self.success
        failures = jnp.where(succeeded, 0, state.failures + len(fitness))
        stalls, failures = jnp.divmod(failures, self.patience)
        return State(state.successes + succeeded, state.stalls + stalls, failures)

    def apply[T](self, state: State | None, group: T, back: int = 0) -> T:
        """The settings as they now stand, or as they stood `back` successes ago."""
        if state is None:
            return group
        for key in self.keys:
            base, limit = jnp.asarray(get(group, key)), self.limit[key]
            value = base + self.on_stall.get(key, 0) * state.stalls.astype(float)
            value += self.on_success.get(key, 0) * jnp.maximum(state.successes - back, 0)
            value = jnp.clip(value, jnp.minimum(base, limit), jnp.maximum(base, limit))
            whole = jnp.issubdtype(base.dtype, jnp.integer)
            value = jnp.round(value) if whole else value
            group = replace_leaf(group, key, value.astype(base.dtype))
        return group

    def has_forgotten(
        self, state: Any, now: Fitness, before: Fitness
    ) -> Bool[Array, " individual"]:
        return (state.successes > 0) & ~((now > self.success) | (before > self.success))

    def log(self, state: State | None, group: Any) -> dict[str, Array]:
        if state is None:
            return {}
        return {"successes": state.successes} | {f"shaped.{x}": get(group, x) for x in self.keys}

    def at_its_limits[T](self, group: T) -> T:
        """The checked settings at the end of shaping. Raises `InputError` for unusable tables."""
        with changes.made_in("shaping"):
            changes.require_numbers(group, (*self.keys, *self.limit))
            for key, step in (*self.on_success.items(), *self.on_stall.items()):
                if key not in self.limit:
                    raise InputError(f"{key} needs an entry in shaping.limit.")
                way = changes.finite(key, self.limit[key]) - get(group, key)
                if changes.finite(key, step) * way < 0:
                    raise InputError(f"Steps of {step} take {key} away from its limit.")
            return (
                configure(group, {key: self.limit[key] for key in self.keys})
                if self.keys
                else group
            )
