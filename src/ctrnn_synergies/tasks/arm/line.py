"""The thesis's measures of a drawn line (equation 8), from running sums."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from ctrnn_synergies.tasks.arm.body import Point

LENGTH_PER_STEP = 0.0025  # how far a stroke goes per step of a full signal
SAMPLE_EVERY = 5  # steps between the points that the regression line is fitted to


class Line(NamedTuple):
    """How a drawn line differs from the wanted one."""

    length_error: Float[Array, ""]  # |d0 - d| / d0
    angle_error: Float[Array, ""]  # |alpha|, in radians
    variance: Float[Array, ""]  # V, about the regression line

    def quality(self, k1: ArrayLike, k2: ArrayLike) -> Float[Array, ""]:
        """Lambda = 1/(1 + k1 alpha^2) x 1/(1 + k2 V) x max(0, 1 - |d0 - d|/d0)."""
        straightness = 1 / ((1 + k1 * self.angle_error**2) * (1 + k2 * self.variance))
        return straightness * jnp.maximum(0, 1 - self.length_error)


class LineTally(NamedTuple):
    """Positions are along and across the wanted direction.

    They count from where drawing began, since float32 sums of larger numbers would cancel.
    """

    origin: Point
    travelled: Float[Array, ""]  # d
    sums: Float[Array, "6"]  # of 1, x, y, xx, xy and yy
    last_sample: Point | None = None  # only when sampling by distance

    @classmethod
    def at(cls, position: Point, *, by_distance: bool = False) -> "LineTally":
        """Samples by time weigh slow stretches most. By distance, all of the line counts alike."""
        return cls(position, jnp.zeros(()), jnp.zeros(6), jnp.ones(2) if by_distance else None)

    def add(
        self, position: Point, direction: Point, since_onset: ArrayLike, drawing: Bool[Array, ""]
    ) -> "LineTally":
        """Account for one step. `since_onset` is 0 in the first step of drawing."""
        origin = jnp.where(jnp.less(since_onset, 0), position, self.origin)
        right, up = position - self.origin
        x, y = right * direction[0] + up * direction[1], up * direction[0] - right * direction[1]
        sampled = drawing & (jnp.asarray(since_onset).astype(jnp.uint32) % SAMPLE_EVERY == 0)
        last = self.last_sample
        if last is not None:
            moved = (x - last[0]) ** 2 + (y - last[1]) ** 2
            sampled = drawing & (moved >= (SAMPLE_EVERY * LENGTH_PER_STEP) ** 2)
            last = jnp.where(sampled, jnp.array([x, y]), last)
        sums = jnp.where(sampled, self.sums + jnp.array([1, x, y, x * x, x * y, y * y]), self.sums)
        return LineTally(origin, jnp.where(drawing, x, self.travelled), sums, last)

    def line(self, wanted_length: ArrayLike) -> Line:
        x, y, xx, xy, yy = self.sums[1:] / jnp.maximum(self.sums[0], 1)
        spread, covariance = xx - x * x, xy - x * y
        # A pen that never advanced has no slope: it counts as wholly in the wrong direction.
        advanced = spread > 1e-12
        slope = jnp.where(advanced, covariance / jnp.where(advanced, spread, 1), 0)
        return Line(
            length_error=jnp.abs(wanted_length - self.travelled) / wanted_length,
            angle_error=jnp.where(advanced, jnp.abs(jnp.arctan(slope)), jnp.pi / 2),
            variance=jnp.maximum(yy - y * y - slope * covariance, 0),
        )
