"""Stages that change numeric settings during a run, by generation or on success, inside `jit`."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int

from ctrnn_synergies.configuration import (
    MAX_COUNT,
    Count,
    Real,
    Table,
    configure,
    get,
    is_choice,
    replace_leaf,
    settings,
    static,
)
from ctrnn_synergies.evolution import changes


@settings
class Stage:
    """Changes that hold for a while. The last stage of a schedule holds for ever.

    `set` gives settings other values. `scale` multiplies them, so it follows a swept setting.
    """

    set: Table = dataclasses.field(default_factory=dict)
    scale: Table = dataclasses.field(default_factory=dict)
    generations: Count = MAX_COUNT  # the stage ends after this many,
    success: Real = 1e30  # or once the best fitness has reached this
    patience: Count = 1  # in this many generations running
    fade: bool = static(False)  # whether values glide to the next stage's over `generations`

    def value(self, key: str, base: Any) -> Any:
        value = self.set.get(key, base)
        return value * self.scale[key] if key in self.scale else value


class Progress(NamedTuple):
    stage: Int[Array, ""]
    generations: Int[Array, ""]  # spent in this stage
    successes: Int[Array, ""]  # in a row

    @classmethod
    def start(cls) -> "Progress":
        return cls(jnp.int32(0), jnp.int32(0), jnp.int32(0))


def advance(stages: Sequence[Stage], progress: Progress, best_fitness: ArrayLike) -> Progress:
    """The progress after a generation with this result."""
    if not stages:
        return progress

    def current(field: str) -> Array:
        return jnp.array([getattr(stage, field) for stage in stages])[progress.stage]

    generations = progress.generations + 1
    successes = jnp.where(best_fitness >= current("success"), progress.successes + 1, 0)
    over = (generations >= current("generations")) | (successes >= current("patience"))
    over &= progress.stage < len(stages) - 1
    return Progress(progress.stage + over, generations * ~over, successes * ~over)


def apply[T](stages: Sequence[Stage], progress: Progress, group: T) -> T:
    """The group of settings with the current stage's changes."""
    for key in sorted({key for stage in stages for key in (*stage.set, *stage.scale)}):
        base = jnp.asarray(get(group, key))
        values = jnp.array([stage.value(key, base) for stage in stages], float)
        now = values[progress.stage]
        later = values[jnp.minimum(progress.stage + 1, len(stages) - 1)]
        speeds = jnp.array([stage.fade / stage.generations for stage in stages], float)
        share = jnp.minimum(speeds[progress.stage] * progress.generations, 1)
        later = now if is_choice(group, key) else later
        # Constants such as k span decades, so positive values fade by equal factors.
        value = jnp.where(
            (now > 0) & (later > 0), now * (later / now) ** share, now + (later - now) * share
        )
        whole = jnp.issubdtype(base.dtype, jnp.integer)
        group = replace_leaf(group, key, (jnp.round(value) if whole else value).astype(base.dtype))
    return group


def check_stage[T](number: int, stage: Stage, group: T) -> tuple[Stage, T]:
    """The stage with its values parsed, and the checked settings that it leads to."""
    with changes.made_in(f"stages.{number}"):
        changes.require_numbers(group, (*stage.set, *stage.scale))
        changed = configure(group, stage.set)
        parsed = {key: get(changed, key) for key in stage.set}
        factors = {key: changes.finite(key, factor) for key, factor in stage.scale.items()}
        scaled = {key: get(changed, key) * factor for key, factor in factors.items()}
        scaled = {k: round(v) if isinstance(get(group, k), int) else v for k, v in scaled.items()}
        return dataclasses.replace(stage, set=parsed, scale=factors), configure(changed, scaled)
