"""Running statistics of a module's inputs, by which it shifts and scales them."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float

Inputs = Float[Array, " input"]

_LEAST_VARIANCE = 1e-4  # an input that has hardly varied is not blown up without bound
_LONGEST_MEMORY = 1e9  # steps; beyond it float32 would lose each generation's share


class InputStatistics(NamedTuple):
    count: Float[Array, ""]  # type: ignore[assignment]
    mean: Inputs
    variance: Inputs

    @classmethod
    def blank(cls, size: int) -> "InputStatistics":
        return cls(jnp.ones(()), jnp.zeros(size), jnp.ones(size))

    @property
    def scale(self) -> Inputs:
        return 1 / jnp.sqrt(jnp.maximum(self.variance, _LEAST_VARIANCE))

    def updated(self, steps: ArrayLike, sums: Float[Array, "2 input"]) -> "InputStatistics":
        """After more steps, given the sums of the inputs less `mean`, and of their squares."""
        count = self.count + steps
        shift = sums[0] / count
        variance = (self.count * self.variance + sums[1]) / count - shift**2
        return InputStatistics(jnp.minimum(count, _LONGEST_MEMORY), self.mean + shift, variance)


Statistics = dict[str, InputStatistics]  # by module name
