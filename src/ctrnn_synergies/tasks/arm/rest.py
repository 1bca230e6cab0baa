"""How quiet a module is while it has no signal. Summed modules only work if they are."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.networks.module import Signals
from ctrnn_synergies.tasks.arm.body import PEN_LIFT, Arm
from ctrnn_synergies.tasks.arm.signal_timing import Timing


def effort(arm: Arm, signals: Signals) -> Float[Array, ""]:
    """|M| = |M1| + |M2| + |M3|."""
    return jnp.abs(
        jnp.array([signals.get(motor, 0.0) for motor in (*arm.commands, PEN_LIFT)])
    ).sum()


class RestTally(NamedTuple):
    obedience: Float[Array, ""]  # the sum behind Psi
    effort: Float[Array, ""]  # summed over the quiet windows
    quiet_steps: Float[Array, ""]

    @classmethod
    def empty(cls) -> "RestTally":
        return cls(jnp.zeros(()), jnp.zeros(()), jnp.zeros(()))

    def add(self, effort: Array, k: ArrayLike, timing: Timing, step: Array) -> "RestTally":
        signalled, quiet = timing.is_signalled(step), timing.is_quiet(step)
        return RestTally(
            self.obedience + jnp.where(signalled, 1, 1 / (1 + k * effort)),
            self.effort + jnp.where(quiet, effort, 0),
            self.quiet_steps + quiet,
        )

    def psi(self, steps: ArrayLike) -> Float[Array, ""]:
        """Equation 6: the mean of 1 / (1 + (1 - s) k |M|)."""
        return self.obedience / steps

    @property
    def rest_torque(self) -> Float[Array, ""]:
        return self.effort / jnp.maximum(self.quiet_steps, 1)
