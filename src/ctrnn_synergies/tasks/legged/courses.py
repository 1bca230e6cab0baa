"""Where the object stands at a distance along each of the chapter's schedules."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Float

from ctrnn_synergies.configuration import Choice

REACH = 5.0  # of the generalisation grid, ahead and to each side
_CORNER, _RADIUS = 3.0, 5.0

Places = Float[Array, "place 2"]  # ahead and to the left of the object's first spot


class Course(Choice):
    T = 0  # straight ahead for 3 m, then outwards
    C = 1  # along circles about points 5 m to each side
    L1 = 2  # along lines 22.5 degrees to each side
    L2 = 3  # at 45 degrees
    AHEAD = 4  # straight ahead, for the hexapod, which cannot turn


def places(schedule: ArrayLike, distance: ArrayLike) -> Places:
    """The two sub-evaluations, on the left and on the right. On the midline they are the same."""
    distance = jnp.asarray(distance, float)
    turn = distance / _RADIUS
    courses = [
        (jnp.minimum(distance, _CORNER), jnp.maximum(distance - _CORNER, 0)),
        (_RADIUS * jnp.sin(turn), _RADIUS * (1 - jnp.cos(turn))),
        *((distance * np.cos(x), distance * np.sin(x)) for x in np.radians([22.5, 45])),
        (distance, 0 * distance),
    ]
    return jnp.array(courses)[schedule] * np.array([[1, 1], [1, -1]])


def grid(spacing: float = 0.25) -> Float[np.ndarray, "ahead across 2"]:
    """The places that generalisation is scored on."""
    ahead = np.arange(0, REACH + spacing / 2, spacing)
    return np.stack(np.meshgrid(ahead, np.r_[-ahead[:0:-1], ahead], indexing="ij"), axis=-1)
