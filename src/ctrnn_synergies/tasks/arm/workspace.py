"""Where on the paper the arm works: the half ring y >= 0, 1 <= radius <= 3.7."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int, PRNGKeyArray

from ctrnn_synergies.configuration import (
    Count,
    Fraction,
    NonNegative,
    Positive,
    require_ordered,
    settings,
)
from ctrnn_synergies.errors import InputError
from ctrnn_synergies.tasks.arm.body import Point

INNER_RADIUS, OUTER_RADIUS = 1.0, 3.7
_SLACK = 1e-4  # a point on the boundary is inside, whatever the rounding
_CANDIDATES = 32


def room(start: Point, direction: Point) -> Float[Array, ""]:
    """How far a line can go from `start` along a unit vector before it leaves the workspace."""
    along = jnp.sum(start * direction)
    miss_squared = jnp.sum(start**2) - along**2
    outer = jnp.sqrt(jnp.maximum((OUTER_RADIUS + _SLACK) ** 2 - miss_squared, 0)) - along
    half_chord_squared = (INNER_RADIUS - _SLACK) ** 2 - miss_squared
    meets_hole = (half_chord_squared > 0) & (along < 0)
    inner = jnp.where(meets_hole, -along - jnp.sqrt(jnp.abs(half_chord_squared)), jnp.inf)
    bottom = jnp.where(direction[1] < 0, (start[1] + _SLACK) / jnp.abs(direction[1]), jnp.inf)
    return jnp.maximum(jnp.minimum(outer, jnp.minimum(inner, bottom)), 0)


def clearance(points: Float[Array, "point 2"]) -> Float[Array, ""]:
    """How far inside the workspace the worst of these points is. Negative if it is outside."""
    radii = jnp.linalg.norm(points, axis=-1)
    margins = jnp.stack([points[..., 1], radii - INNER_RADIUS, OUTER_RADIUS - radii])
    return margins.min() + _SLACK


def grid_starts(path: Float[np.ndarray, "point 2"]) -> Float[np.ndarray, "start 2"]:
    """The whole-number points from which a path, given relative to its start, stays inside."""
    points = np.array([(x, y) for x in range(-3, 4) for y in range(4)], np.float32)
    return points[np.asarray(jax.jit(jax.vmap(clearance))(points[:, None] + path)) >= 0]


@settings
class Starts:
    """The part of the workspace that trials start from, uniformly by area."""

    min_radius: Positive = INNER_RADIUS
    max_radius: Positive = OUTER_RADIUS
    min_angle: NonNegative = 0.0  # degrees, anticlockwise from the right
    max_angle: NonNegative = 180.0
    # Equal sectors that call for different movements. Trial n starts in sector n modulo this.
    classes: Count = 1
    edge_share: Fraction = 0.0  # how often a radius or an angle is put on the region's edge

    def check(self) -> None:
        require_ordered(self, "starts", "min_radius", "max_radius")
        require_ordered(self, "starts", "min_angle", "max_angle")
        if self.min_radius < INNER_RADIUS or self.max_radius > OUTER_RADIUS or self.max_angle > 180:
            raise InputError(
                f"starts must lie in the workspace: radii from {INNER_RADIUS} to {OUTER_RADIUS}, "
                f"and angles up to 180 degrees. They are {self}."
            )

    def point(self, key: PRNGKeyArray, number: Int[Array, ""]) -> Point:
        outward, around = jax.random.uniform(key, (2,))
        shares = jnp.stack([outward, (number % self.classes + around) / self.classes])
        inside = jnp.maximum(1 - self.edge_share, 1e-6)
        outward, around = jnp.clip(0.5 + (shares - 0.5) / inside, 0, 1)
        radius = jnp.sqrt(self.min_radius**2 + outward * (self.max_radius**2 - self.min_radius**2))
        angle = jnp.radians(self.min_angle + around * (self.max_angle - self.min_angle))
        return radius * jnp.stack([jnp.cos(angle), jnp.abs(jnp.sin(angle))])

    def point_where(
        self, key: PRNGKeyArray, number: Int[Array, ""], margin: Callable[[Point], Array]
    ) -> Point:
        """A point whose `margin` is not negative, or the best of many if its class has none."""
        points = jax.vmap(self.point, (0, None))(jax.random.split(key, _CANDIDATES), number)
        return points[jnp.argmax(jnp.minimum(jax.vmap(margin)(points), 0))]

    def point_with_room(
        self, key: PRNGKeyArray, number: Int[Array, ""], direction: Point, needed: ArrayLike
    ) -> Point:
        return self.point_where(key, number, lambda point: room(point, direction) - needed)
