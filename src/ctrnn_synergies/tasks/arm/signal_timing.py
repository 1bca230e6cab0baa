"""When a synergy's signal is on during a trial."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Int, PRNGKeyArray

from ctrnn_synergies.configuration import Count, Fraction, require_ordered, settings
from ctrnn_synergies.errors import InputError

# `rest_torque` covers the steps just before the signal and at the end of the trial: up to this
# many each, leaving out the time in which the first states fade and the arm brakes.
_QUIET_WINDOW, _SETTLING = 300, 100
_TEST_ONSET, _TEST_TAIL = 500, 600


class Timing(NamedTuple):
    onset: Int[Array, ""]
    duration: Int[Array, ""]
    steps: Int[Array, ""]

    @classmethod
    def for_test(cls, duration: ArrayLike) -> "Timing":
        duration = jnp.asarray(duration, jnp.int32)
        return cls(jnp.int32(_TEST_ONSET), duration, _TEST_ONSET + duration + _TEST_TAIL)

    def is_signalled(self, step: Array) -> Bool[Array, ""]:
        return (step >= self.onset) & (step < self.onset + self.duration)

    def is_quiet(self, step: Array) -> Bool[Array, ""]:
        before = (step >= jnp.maximum(self.onset - _QUIET_WINDOW, _SETTLING)) & (step < self.onset)
        settled = self.onset + self.duration + _SETTLING
        return before | (step >= jnp.maximum(self.steps - _QUIET_WINDOW, settled))


@settings
class TrialTimes:
    """The timing of training trials, in steps. Defaults are the thesis's for strokes."""

    min_steps: Count = 1500
    max_steps: Count = 4000
    min_onset: Count = 500
    min_duration: Count = 200
    max_duration: Count = 3000
    min_tail: Count = 500  # after the signal ends
    # Trials with no signal, from any posture that the arm can take, in or out of the workspace.
    silent_share: Fraction = 0.0

    def check(self) -> None:
        require_ordered(self, "trials", "min_steps", "max_steps")
        require_ordered(self, "trials", "min_duration", "max_duration")
        needed = self.min_onset + self.min_duration + self.min_tail
        if self.min_steps < needed:
            raise InputError(
                f"trials.min_steps = {self.min_steps} cannot hold trials.min_onset, min_duration "
                f"and min_tail, which add up to {needed}. Raise it, or lower those."
            )

    def draw(self, key: PRNGKeyArray, duration_limit: ArrayLike) -> Timing:
        """The length, then the duration, then the onset, each uniform over what is left."""
        shares = jax.random.uniform(key, (3,))
        steps = between(self.min_steps, self.max_steps, shares[0])
        time_limit = jnp.minimum(steps - self.min_onset - self.min_tail, self.max_duration)
        longest = jnp.clip(duration_limit, self.min_duration, time_limit)
        duration = between(self.min_duration, longest, shares[1])
        onset = between(self.min_onset, steps - self.min_tail - duration, shares[2])
        return Timing(onset, duration, steps)


def between(low: ArrayLike, high: ArrayLike, share: Array) -> Int[Array, ""]:
    """A whole number from `low` to `high` inclusive, uniform if `share` is."""
    return jnp.minimum(low + share * (jnp.subtract(high, low) + 1), high).astype(jnp.int32)
