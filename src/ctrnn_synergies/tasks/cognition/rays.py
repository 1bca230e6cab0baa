"""A fan of seven rays, and how far along each of them an object lies.

Distances run from the agent's centre, and are infinite for a ray that misses. An object's centre
is `across` to the right of the agent's and `height` above it, and it reaches `radius` to each side.
"""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

Distances = Float[Array, " ray"]

AGENT_RADIUS, RAY_LENGTH, STRONGEST_INPUT = 15.0, 220.0, 10.0
ANGLES = np.radians(np.linspace(-15, 15, 7))  # from the vertical, and from left to right
NAMES = tuple(f"ray_{n}" for n in range(len(ANGLES)))


def _directions() -> tuple[Array, Array]:
    return jnp.array(np.sin(ANGLES)), jnp.array(np.cos(ANGLES))


def to_circle(across: ArrayLike, height: ArrayLike, radius: ArrayLike) -> Distances:
    right, up = _directions()
    along, aside = across * right + height * up, across * up - height * right
    half_chord_squared = radius**2 - aside**2
    hits = half_chord_squared > 0
    return jnp.where(hits, along - jnp.sqrt(jnp.where(hits, half_chord_squared, 1)), jnp.inf)


def to_line(across: ArrayLike, height: ArrayLike, radius: ArrayLike) -> Distances:
    """The line is level."""
    right, up = _directions()
    distances = height * (1 / up)
    return jnp.where(jnp.abs(distances * right - across) <= radius, distances, jnp.inf)


def to_diamond(across: ArrayLike, height: ArrayLike, radius: ArrayLike) -> Distances:
    """A diamond is where two diagonal strips cross, so a ray must be in both at once."""
    right, up = _directions()
    middles = jnp.stack([height + across, height - across])[:, None]
    slopes = 1 / jnp.stack([up + right, up - right])
    enters, leaves = ((middles - radius) * slopes).max(0), ((middles + radius) * slopes).min(0)
    return jnp.where(enters <= leaves, enters, jnp.inf)


def readings(distances: Distances) -> dict[str, Array]:
    """Each ray leaves the agent's rim, and reads more the sooner it is cut short."""
    lengths = jnp.clip(distances - AGENT_RADIUS, 0, RAY_LENGTH)
    return dict(zip(NAMES, STRONGEST_INPUT * (1 - lengths / RAY_LENGTH), strict=True))
